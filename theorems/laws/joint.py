"""The law of the error as a vector: its characteristic function, and its spectral measure."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import interpolate, ndimage

from theorems.arrays import Complexes, Floats
from theorems.laws.exact import noise_sum, sample_weights
from theorems.model.scenario import Scenario

# Half a turn of directions in a plane. The other half is their mirror image.
FAN_ANGLES = np.pi * np.arange(16) / 16
FAN = np.column_stack([np.cos(FAN_ANGLES), np.sin(FAN_ANGLES)])

_CELLS, _CELL = 128, 0.3  # the grid of a density, in units of the law's widest scale
_RAYS = np.linspace(0, 2 * np.pi, 49)


def characteristic_function(
    scenario: Scenario, averaged: bool, vectors: Floats, frequencies: Floats
) -> Complexes:
    """E exp(i·t·u·error) at the last step, with a row for each u and a column for each t > 0."""
    totals = (noise_sum(scenario, averaged, tuple(u), scenario.steps) for u in vectors)
    return np.array([np.exp(s.log_cf(frequencies) + 1j * s.loc * frequencies) for s in totals])


def stable_exponent(alpha: float, mass: float, signed_mass: float) -> complex:
    """The log CF at t = 1 of the stable law with σ^α = `mass` and β·σ^α = `signed_mass`."""
    return complex(-mass, signed_mass * math.tan(math.pi * alpha / 2))


def tail_exponents(scenario: Scenario, averaged: bool, plane: Floats, step: int) -> Complexes:
    """Along the fan in this plane, the stable exponents that the exact law's far tail has.

    A very large error comes from one sample, so its direction is that of a large ζ, carried by the
    sample's weight. Only the ratios of the exponents have a meaning.
    """
    noise = scenario.linearisation.noise
    (first, counts, _), (second, _, _) = (
        sample_weights(scenario, averaged, tuple(u), step) for u in plane
    )
    turned = (cos * first + sin * second for cos, sin in FAN)
    masses = ((float(counts @ noise.m(v)), float(counts @ noise.n(v))) for v in turned)
    return np.array([stable_exponent(noise.alpha, *pair) for pair in masses])


def stable_contours(alpha: float, exponents: Complexes, shares: Iterable[float]) -> list[Floats]:
    """For a picture: the level curves of a stable density in a plane that enclose these shares.

    `exponents` is its log CF along the fan.
    """
    unit = (-exponents.real.min()) ** (1 / alpha)
    around = np.concatenate([exponents, exponents.conj(), exponents[:1]]) / unit**alpha
    at = interpolate.CubicSpline(np.linspace(0, 2 * np.pi, around.size), around, bc_type="periodic")
    # A skewed law's bulk lies far from its mean, so the grid is centred on the bulk.
    centre = at([0, np.pi / 2]).imag
    s, t = np.meshgrid(*[2 * np.pi * np.fft.fftfreq(_CELLS, _CELL)] * 2, indexing="ij")
    radii = np.hypot(s, t)
    logs = at(np.arctan2(t, s)) * radii**alpha - 1j * (centre[0] * s + centre[1] * t)
    # A blur of half a cell gives a density even to a law that lies on a line.
    cf = np.exp(np.minimum(logs.real, 0) - (radii * _CELL / 2) ** 2 / 2 + 1j * logs.imag)
    masses = np.fft.fftshift(np.fft.fft2(cf).real) / _CELLS**2

    ordered = np.sort(masses, axis=None)[::-1]
    mode = np.array(np.unravel_index(masses.argmax(), masses.shape))
    rays, reach = np.array([np.cos(_RAYS), np.sin(_RAYS)]), np.arange(0, _CELLS / 2, 0.25)
    along = ndimage.map_coordinates(masses, mode[:, None, None] + rays[..., None] * reach)
    falling = np.minimum.accumulate(along, axis=1)
    curves = []
    for share in shares:
        level = ordered[np.argmax(np.cumsum(ordered) >= share)]
        cells = mode + (rays * [np.interp(-level, -ray, reach) for ray in falling]).T
        curves.append(unit * (centre + _CELL * (cells - _CELLS // 2)))
    return curves
