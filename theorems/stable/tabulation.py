"""Builds piecewise polynomials for one half-line of a stable law, from Zolotarev's integral.

For z > 0, in units where the characteristic exponent has modulus one,

    sf(z) = 1/π ∫ exp(−g) du        pdf(z) = p/(πz) ∫ g exp(−g) du        p = α/(α−1)
    g = (z sin u / sin(φ + αu))^p · sin(φ + (α−1)u) / sin u               0 < u < (π − φ)/α

The angle φ is zero exactly when this tail is light. Both integrands are positive, so the results
keep their relative accuracy however small they are. As g = z^p V(u), one grid in u serves every z.
"""

import math

import numpy as np

from theorems.arrays import Floats
from theorems.compiled import compiled

ORDER = 16
_ANGLES = np.pi * (np.arange(ORDER) + 0.5) / ORDER
_NODES = np.cos(_ANGLES)
_TO_CHEBYSHEV = np.cos(np.outer(np.arange(ORDER), _ANGLES)) * 2 / ORDER
_TO_CHEBYSHEV[0] /= 2
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(12)
_TOLERANCE = 3e-12
_MOST_PIECES = 512
_SMALL_G = 0.05  # below this, exp(−g) is summed from moments, with no call of exp
_MOMENTS = 8
_SHARED_GRID_ALPHA = 1.01  # nearer 1, different z need parts of the grid that lie too far apart


@compiled
def _integrand(t: float, alpha: float, phi: float, span: float) -> tuple[float, float, float]:
    """log V, u and du/dt at u = span·logistic(t), with no cancellation at either end."""
    odds = math.exp(-abs(t))
    far = span / (1 + odds)
    near = far * odds
    u, rest = (near, far) if t < 0 else (far, near)
    inner = math.sin(min(phi + alpha * u, alpha * rest))
    outer = math.sin(min(phi + (alpha - 1) * u, alpha * rest + u))
    sine = math.sin(u)
    log_v = alpha / (alpha - 1) * math.log(sine / inner) + math.log(outer / sine)
    return log_v, u, near * far / span


@compiled
def _grid(z_low: float, z_high: float, alpha: float, phi: float, span: float) -> Floats:
    """Rows of (log V, V over the previous V, weight, running moments) for z in a range."""
    power = alpha / (alpha - 1)
    t, above = (-16.0 if phi == 0 else -200.0), 60.0
    negligible = -power * math.log(z_high) - 38
    for _ in range(12 + int(math.log2(power))):
        middle = (t + above) / 2
        if _integrand(middle, alpha, phi, span)[0] < negligible:
            t = middle
        else:
            above = middle

    log_v, u, _ = _integrand(t, alpha, phi, span)
    last = np.logaddexp(log_v, 5.0 - power * math.log(z_low))
    # One node stands for all of (0, u): there V is negligible, or quadratic in u.
    log_vs, weights = [_integrand(t - 0.5 * math.log(3.0), alpha, phi, span)[0]], [u]
    width = 0.75
    while log_v < last + 1e-3 and t < 60:
        rise = _integrand(t + width, alpha, phi, span)[0] - log_v
        if rise > 1.6:
            width *= max(0.1, 1.4 / rise)
            continue
        for k in range(_GAUSS_NODES.size):
            value, _, slope = _integrand(t + width * (1 + _GAUSS_NODES[k]) / 2, alpha, phi, span)
            log_vs.append(value)
            weights.append(slope * width * _GAUSS_WEIGHTS[k] / 2)
        t += width
        log_v += rise
        width = min(0.75, width * 1.4 / max(rise, 0.7))

    grid = np.empty((len(weights), 3 + _MOMENTS))
    for j in range(len(weights)):
        ratio = math.exp(log_vs[j] - log_vs[j - 1]) if j else 1.0
        grid[j, 0], grid[j, 1], grid[j, 2] = log_vs[j], ratio, weights[j]
        shrink, inverse = 1.0, 1 / ratio
        for k in range(3, 3 + _MOMENTS):
            grid[j, k] = weights[j] + (grid[j - 1, k] * shrink if j else 0.0)
            shrink *= inverse
    return grid


@compiled
def _integrate(z: float, power: float, grid: Floats) -> tuple[float, float]:
    """log pdf and log sf at z."""
    shift = power * math.log(z)
    small = math.log(_SMALL_G) - shift
    j, above = 0, len(grid)
    while above - j > 1:
        middle = (j + above) // 2
        if grid[middle, 0] < small:
            j = middle
        else:
            above = middle

    g = math.exp(shift + grid[j, 0])
    if g < _SMALL_G:
        floor, tail, density, term = 0.0, 0.0, 0.0, 1.0
        for k in range(_MOMENTS):
            tail += term * grid[j, 3 + k]
            density -= k * term * grid[j, 3 + k]
            term *= -g / (k + 1)
    else:  # a light tail: exp(−floor) is factored out, since it may underflow
        floor, tail, density = g, grid[0, 2], g * grid[0, 2]
    for k in range(j + 1, len(grid)):
        g *= grid[k, 1]
        decay = math.exp(floor - g)
        tail += grid[k, 2] * decay
        density += grid[k, 2] * decay * g
        if decay < 1e-16 * tail:
            break
    return math.log(density * power / (math.pi * z)) - floor, math.log(tail / math.pi) - floor


@compiled
def tabulate(alpha: float, phi: float, span: float, end: float) -> tuple[Floats, Floats]:
    """Edges from 0 to `end`, and each piece's Chebyshev coefficients of log pdf and log sf."""
    power = alpha / (alpha - 1)
    grid = _grid(1e-4 if alpha >= _SHARED_GRID_ALPHA else end, end, alpha, phi, span)
    edges = np.zeros(_MOST_PIECES + 1)
    coefficients = np.empty((_MOST_PIECES, 2, ORDER))
    values = np.empty((2, ORDER))
    pending = [end]
    while pending[-1] > 1.0:
        pending.append(pending[-1] / 2)

    count = 0
    while pending:
        low, high = edges[count], pending[-1]
        for k in range(ORDER):
            z = (low + high) / 2 + (high - low) / 2 * _NODES[k]
            own = grid if alpha >= _SHARED_GRID_ALPHA else _grid(z, z, alpha, phi, span)
            values[0, k], values[1, k] = _integrate(z, power, own)
        converged = True
        for row in range(2):
            for degree in range(ORDER):
                total = 0.0
                for k in range(ORDER):
                    total += _TO_CHEBYSHEV[degree, k] * values[row, k]
                coefficients[count, row, degree] = total
            # Where sf is near 1, the cdf is its complement and needs more digits.
            wanted = _TOLERANCE * (min(1.0, -3 * values[1, -1]) if row else 1.0)
            rounding = 1e-15 * power * (2 + abs(values[row, 0]))
            left_over = abs(coefficients[count, row, -1]) + abs(coefficients[count, row, -2]) / 4
            converged &= left_over <= wanted + rounding
        if count + len(pending) >= _MOST_PIECES:
            raise ArithmeticError("the stable law's table did not converge")
        if converged or high - low < 1e-13:
            count += 1
            edges[count] = pending.pop()
        else:
            pending.append((low + high) / 2)
    return edges[: count + 1], coefficients[:count]
