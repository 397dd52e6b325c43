"""A verdict on a trainer that owns its loop, with a diagnosis."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from theorems.algorithm.recipe import Recipe
from theorems.arrays import Seed
from theorems.blas import one_blas_thread
from theorems.checks.theorem import LEVEL
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.gating.recipes import RecipeSource, as_recipe, describe
from theorems.gating.trainer.task import Task
from theorems.gating.trainer.timetable import Timetable
from theorems.gating.trainer.verdict import Attempt
from theorems.inference.retesting import require_level
from theorems.provenance import versions
from theorems.results import Results
from theorems.seeds import resolve_seed
from theorems.user_code import name_of

if TYPE_CHECKING:
    from theorems.gating.trainer.job import Trainer


@one_blas_thread()
def gate_trainer(
    train: "Trainer",
    rng: Seed = None,
    *,
    recipe: RecipeSource = None,
    epochs: int = 1,
    uneven_rows: bool = False,
    ranks: int | None = None,
    micro_batches: int = 1,
    level: float = LEVEL,
) -> Results:
    """Test a function that trains `job.model` on `job.dataset`, and may return its averaged model.

    `recipe` declares what it does, as for `gate`. With more than one of `epochs`, each ends in a
    short batch. `uneven_rows` gives the rows different numbers of tokens. Every batch splits evenly
    over `ranks` and `micro_batches`. A correct trainer fails with probability at most `level`.
    """
    if not callable(train):
        raise InputError(f"the trainer must be a function of one job, not {train!r}")
    if find_spec("torch") is None:
        raise InputError("gating a trainer needs torch: install the extra sgd-theorems[torch]")
    from theorems.gating.trainer.launch import launch
    from theorems.gating.trainer.ranks import Ranks

    require_level(level)
    stated, seed = as_recipe(recipe, Capabilities()), resolve_seed(rng)

    def run(declared: Recipe, quiet: bool = False) -> Attempt:
        nonlocal seed
        timetable = Timetable.of(declared, epochs, ranks, micro_batches)
        if peers := Ranks.find():
            seed = peers.seed(seed)
        task = Task.of(timetable, uneven_rows, seed, quiet)
        return Attempt(declared, timetable, task, launch(train, timetable, task, seed, peers))

    attempt = run(stated)
    if attempt.needs_a_look_without_clipping and (second := run(stated, quiet=True)).has_failed:
        attempt = second
    findings = attempt.findings(seed, level, run)
    options: dict[str, tuple[object, object]]
    options = {"epochs": (epochs, 1), "uneven_rows": (uneven_rows, False), "ranks": (ranks, None)}
    options |= {"micro_batches": (micro_batches, 1), "level": (level, LEVEL)}
    name = name_of(train)
    as_run = stated.model_copy(update={"steps": attempt.timetable.steps})
    arguments = [name if name.isidentifier() else "train", f"rng={seed}"]
    arguments += ["recipe=recipe"] if recipe is not None else []
    arguments += [f"{key}={given!r}" for key, (given, usual) in options.items() if given != usual]
    return Results(
        kind="gate",
        seed=seed,
        level=level,
        command=f"theorems.gate_trainer({', '.join(arguments)})",
        versions=versions(),
        tested=f"the trainer {name}, as {describe(as_run)}",
        **findings,
    )
