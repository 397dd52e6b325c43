"""Where a value lies along an axis, and which values are labelled."""

from collections.abc import Callable

import numpy as np
from matplotlib import ticker
from numpy.typing import ArrayLike

from theorems.arrays import Floats
from theorems.results import Axis, printable

_Transform = Callable[[Floats], Floats]
_TRANSFORMS: dict[str, tuple[_Transform, _Transform]] = {
    "linear": (np.asarray, np.asarray),
    "log": (np.log, np.exp),
    "asinh": (np.arcsinh, np.sinh),
}
_LARGEST = 1e200  # leaves room to pad the limits without overflow
_PADDING = 0.05
_MOST_TICKS = 7


def drawable(values: ArrayLike, axis: Axis) -> Floats:
    """NaN in place of whatever the axis has no place for."""
    array = np.asarray(values, dtype=float)
    fits = (np.abs(array) < _LARGEST) & ((array > 1 / _LARGEST) | (axis.scale != "log"))
    return np.where(fits, array, np.nan)


class Scale:
    """An axis that is just long enough for `values`."""

    def __init__(self, axis: Axis, values: ArrayLike) -> None:
        self.axis = axis
        self._forward, back = _TRANSFORMS[axis.scale]
        places = self._forward(drawable(values, axis))
        places = places[np.isfinite(places)]
        low, high = (float(places.min()), float(places.max())) if places.size else (0.0, 1.0)
        pad = _PADDING * (high - low)
        if pad <= 1e-12 * abs(high):  # one value, to within rounding
            pad = 0.1 * (abs(high) or 1) if axis.scale == "linear" else 0.5
        if axis.ticks:
            low, high, pad = 0, len(axis.ticks) - 1, 0.5
        self._low, self._length = low - pad, high - low + 2 * pad
        self._limits: list[float] = back(np.array([low - pad, high + pad])).tolist()

    def share(self, values: ArrayLike) -> Floats:
        """From 0 at the start of the axis to 1 at its end."""
        return np.asarray((self._forward(drawable(values, self.axis)) - self._low) / self._length)

    def clamped(self, values: ArrayLike) -> Floats:
        """For the edge of a band or a bar, which may run off the axis."""
        return np.clip(self.share(np.clip(values, *np.clip(self._limits, -1e199, 1e199))), 0, 1)

    def ticks(self) -> list[tuple[float, str]]:
        if self.axis.ticks:
            values = np.arange(float(len(self.axis.ticks)))
            labels = [printable(name) for name in self.axis.ticks]
        else:
            values = self._round_values()
            values = values[(values >= self._limits[0]) & (values <= self._limits[1])]
            labels = _labels(values.tolist())
        return list(zip(self.share(values).tolist(), labels, strict=True))

    def _round_values(self) -> Floats:
        low, high = self._limits
        if self.axis.scale == "asinh" and high - low > 4 and (low < 1 and high > -1):
            decades = int(np.log10(max(abs(low), abs(high))))
            powers = 10.0 ** np.arange(decades, -1, -(1 + decades // 3))
            powers = powers if decades < 3 else powers[powers > 1]
            return np.concatenate([-powers, [0], powers[::-1]])
        if self.axis.scale != "linear" and 0 < 5 * low < high:
            steps = (1, 2, 3, 5) if high < 20 * low else (1, 2, 5) if high < 200 * low else (1,)
            locator = ticker.LogLocator(subs=steps, numticks=_MOST_TICKS)
            return np.asarray(locator.tick_values(low, high))
        return np.asarray(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high))


def _labels(values: list[float]) -> list[str]:
    """With the fewest digits, from four, that tell the values apart."""
    for digits in range(4, 17):
        labels = [_label(value, digits) for value in values]
        if len(set(labels)) == len(labels):
            break
    return labels


def _label(value: float, digits: int) -> str:
    if 1e-3 <= abs(value) < 10**digits or not value:
        return f"{value + 0.0:.{digits}g}".replace("-", "−")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.{digits}g}e{int(exponent)}".replace("-", "−")
