"""Reads a check's figure as a person would: do the data leave what is allowed?"""

import numpy as np


def shows_a_miss(figure):
    by_role = {each.role: each for each in figure.series}
    if "band" not in by_role:  # then the data must stay under a line
        data, line = (
            (by_role["observed"], by_role.get("predicted") or by_role["other"])
            if "observed" in by_role
            else (by_role["predicted"], by_role["other"])
        )
        return (
            bool(np.any(np.array(data.y) > line.y))
            if line.role == "predicted"
            else data.y[-1] > line.y[-1]
        )
    band, data = by_role["band"], by_role.get("other") or by_role["observed"]
    order = np.argsort(band.x)
    low, high = (
        np.interp(data.x, np.take(band.x, order), np.take(y, order)) for y in (band.y, band.upper)
    )
    return not np.all((low <= data.y) & (data.y <= high))
