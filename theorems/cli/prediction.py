"""A prediction as readable text."""

from typing import Any

from theorems.results import Check, Estimate, number, printable


def prediction_text(prediction: dict[str, Any]) -> str:
    lines = [f"{prediction['scenario']}, after N = {prediction['steps']:,} steps"]
    lines += _pilot(prediction["pilot"]) if "pilot" in prediction else []
    for name, entry in prediction["theorems"].items():
        lines.append(
            f"\n{name}: "
            + ("applies" if entry["applies"] else f"not applicable: {entry['reason']}")
        )
        lines += [
            f"  {key} = {value:.6g}"
            for key, value in entry.items()
            if isinstance(value, float) and key != "exponent"
        ]
        lines += map(_moment, entry.get("moments", []))
        lines += map(_exact, entry.get("exact_laws", []))
        if "limit_laws" in entry:
            lines += _limits(entry)
    return printable("\n".join(lines))


def _pilot(pilot: dict[str, Any]) -> list[str]:
    checks = (Check(**each) for each in pilot["checks"])
    return [
        "\npilot: estimates, with 95% intervals",
        *(f"  {Estimate(**each)}" for each in pilot["estimates"]),
        *(f"  {each.verdict}: {each}" for each in checks),
    ]


def _moment(moment: dict[str, Any]) -> str:
    text = f"  p = {number(moment['p'])}: E|error|^p"
    if moment["bound_exponent"] is not None:
        text += f" = O((γ/b)^{number(moment['bound_exponent'])})"
    if moment["sharp_exponent"] is not None:
        text += f", sharp exponent {number(moment['sharp_exponent'])}"
    return (
        text if moment["envelope"] is None else f"{text}, at most {number(moment['envelope'])} at N"
    )


def _along(law: dict[str, Any]) -> str:
    return f"along ({', '.join(f'{u:.3g}' for u in law['direction'])})"


def _exact(law: dict[str, Any]) -> str:
    quantiles = (f"{float(q):.0%} {number(x)}" for q, x in law["quantiles"].items())
    return f"  quantiles of the {law['of']}'s error {_along(law)}: {', '.join(quantiles)}"


def _limits(entry: dict[str, Any]) -> list[str]:
    lines = [f"  errors shrink like N^{number(entry['exponent'])}"]
    for law in entry["limit_laws"]:
        lines.append(
            f"  limit {_along(law)}: "
            f"Stable(alpha={law['alpha']:g}, beta={round(law['beta'], 6) + 0:g}, "
            f"scale={law['scale']:.6g}), now at KS distance {law['distance']:.3g}"
        )
        if interval := law.get("scale_interval"):
            lines[-1] += (
                f" ± {law['distance_error']:.2g}; "
                f"the scale lies in [{number(interval[0])}, {number(interval[1])}]"
            )
    if "steps_until_0.01" in entry:
        steps = entry["steps_until_0.01"]
        when = "only after more than 1e15 steps" if steps is None else f"from step {steps:,} on"
        which = " along the first of these" * (len(entry["limit_laws"]) > 1)
        lines.append(f"  within 0.01 of the limit{which} {when}")
    if entry["linearised"]:
        lines.append("  distances are those of the recursion linearised at the minimizer")
    return lines
