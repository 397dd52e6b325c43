"""Ranks that each call the gate. One pair of processes runs every case, since they start slowly."""

import os
import socket
import subprocess
import sys

import pytest

from theorems import Results

pytestmark = pytest.mark.xdist_group("torch")

RANK = """
import os, sys
from pathlib import Path

from torch import distributed

import theorems
from trainers import CASES, MOMENTUM, Loop, loopback

rank, folder, port = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
os.environ["GLOO_SOCKET_IFNAME"] = loopback()

def gate(name, train, rng=None):
    keep(name, theorems.gate_trainer(train, rng, recipe=MOMENTUM))

def keep(name, results):
    (folder / f"{name}.{rank}").write_text(results.model_dump_json(), "utf-8")

def join(name):
    store = (folder / name).as_uri()
    distributed.init_process_group("gloo", init_method=store, rank=rank, world_size=2)

def owning_the_group(start):
    def train(job):
        start()
        average = Loop.train(job)
        distributed.destroy_process_group()
        return average
    return train

gate("joined by the trainer", owning_the_group(lambda: join("first")), 5)

launched = {"RANK": str(rank), "WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
os.environ.update(launched)
gate("launched", owning_the_group(lambda: distributed.init_process_group("gloo")))
for name in launched:
    del os.environ[name]

join("second")
for name, case in CASES.items():
    if "ranks" in case.options:
        keep(name, case.gate(None))
gate("one raises", lambda job: [Loop.train(job), 1 / (1 - rank)])
"""


@pytest.fixture(scope="module")
def verdict(need, root, tmp_path_factory):
    need("torch")
    folder = tmp_path_factory.mktemp("ranks")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(root), str(root / "validation")])}
    ranks = [
        subprocess.Popen([sys.executable, "-c", RANK, str(rank), folder, str(port)], env=env)
        for rank in range(2)
    ]
    try:
        assert [each.wait(300) for each in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()

    def of(name):
        first, second = ((folder / f"{name}.{rank}").read_text("utf-8") for rank in range(2))
        assert first == second
        return Results.model_validate_json(first)

    return of


@pytest.mark.parametrize("name", ["two ranks", "launched", "joined by the trainer"])
def test_correct_ranks_pass_together(name, verdict):
    verdict(name).assert_passed()
    assert "ranks agree" in [check.name for check in verdict(name).checks]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("33 same shard", "every rank reads the same shard"),
        ("34 all-reduce bypassed", "the all-reduce is bypassed"),
        ("one raises", "on rank 1 it raised an exception: ZeroDivisionError"),
    ],
)
def test_every_rank_gets_the_same_diagnosis(name, words, verdict):
    assert verdict(name).exit_status == 1
    assert words in verdict(name).diagnosis[0]
