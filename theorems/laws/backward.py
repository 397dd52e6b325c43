"""One backward pass through a linear recursion, which gives the weight of every batch.

Along an eigenvector of A the state z = (error, memory) follows z_i = (I + D_i)·z_{i−1} + inputs,
and the output is Σ w_i·error_i. Its derivative y_i in z_i follows

    y_{i−1} = y_i + D_iᵀ·y_i + (w_{i−1}, 0).

Nothing divides by a factor I + D, which may be zero. Matrices are tuples of four numbers, and
powers of I + D are kept less the identity, since D may be as small as 1e-15.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from theorems.arrays import Floats
from theorems.compiled import compiled

Matrix: TypeAlias = tuple[Any, Any, Any, Any]
Pair: TypeAlias = tuple[Any, Any]

_FAR_FROM_REST = 1e-3  # relaxation times in all the steps so far
_NEGLIGIBLE = 1e-150  # far from underflow, where arithmetic is slow


@compiled
def _transposed_change(form: Floats, eigenvalue: Any) -> Matrix:
    """Dᵀ, for an update's linear form and the gradient eigenvalue·error."""
    zero = 0 * eigenvalue  # keeps the four of one type
    return (
        form[0, 0] + eigenvalue * form[0, 2],
        form[1, 0] + eigenvalue * form[1, 2],
        form[0, 1] + zero,
        form[1, 1] - 1 + zero,
    )


@compiled
def _times(m: Matrix, x: Any, y: Any) -> Pair:
    return m[0] * x + m[1] * y, m[2] * x + m[3] * y


@compiled
def _solve(m: Matrix, x: Any, y: Any) -> Pair:
    scale = 1 / (m[0] * m[3] - m[1] * m[2])
    return (m[3] * x - m[1] * y) * scale, (m[0] * y - m[2] * x) * scale


@compiled
def _compose(m: Matrix, n: Matrix) -> Matrix:
    """(I + m)(I + n) − I."""
    (a, c), (b, d) = _times(m, n[0], n[2]), _times(m, n[1], n[3])
    return m[0] + n[0] + a, m[1] + n[1] + b, m[2] + n[2] + c, m[3] + n[3] + d


@compiled
def _power(m: Matrix, exponent: int) -> Matrix:
    """(I + m)^exponent − I."""
    zero = 0 * m[0]
    total = (zero, zero, zero, zero)
    while exponent:
        if exponent & 1:
            total = _compose(total, m)
        m, exponent = _compose(m, m), exponent >> 1
    return total


@compiled
def backward(
    nodes: Floats,
    forms: Floats,
    middle_forms: Floats,
    earlier_weights: Floats,
    last_weight: float,
    eigenvalue: Any,
) -> NDArray[Any]:
    """y at step 0 and at each node, as rows.

    Between two nodes D is frozen at its middle form. What is carried across is y less the value s
    at which it would rest, so that a y that follows s closely loses nothing by the freezing.
    """
    ys = np.full((len(nodes) + 1, 2), 0 * eigenvalue)
    ys[-1, 0] = last_weight
    first_weighted = np.argmax(earlier_weights > 0) if earlier_weights.any() else len(nodes)
    for j in range(len(nodes) - 1, -1, -1):
        x, y = ys[j + 1, 0], ys[j + 1, 1]
        if j < first_weighted and abs(x) + abs(y) < _NEGLIGIBLE:
            break
        here, gap = _transposed_change(forms[j], eigenvalue), nodes[j] - (nodes[j - 1] if j else 0)
        if gap == 1:
            dx, dy = _times(here, x, y)
            ys[j, 0], ys[j, 1] = x + dx + earlier_weights[j], y + dy
            continue
        middle = _transposed_change(middle_forms[j], eigenvalue)
        change = _power(middle, int(gap))
        slowest = abs((here[0] * here[3] - here[1] * here[2]) / (here[0] + here[3]))
        if slowest * nodes[j] < _FAR_FROM_REST:  # s would swamp y, and y does not follow it
            dx, dy = _times(change, x, y)
            fx, fy = _times(change, (earlier_weights[j] + earlier_weights[j - 1]) / 2, 0.0)
            fx, fy = _solve(middle, fx, fy)
            ys[j, 0], ys[j, 1] = x + dx + fx, y + dy + fy
            continue
        sx, sy = _solve(here, -earlier_weights[j], 0.0)
        tx, ty = _solve(_transposed_change(forms[j - 1], eigenvalue), -earlier_weights[j - 1], 0.0)
        dx, dy = _times(change, x - sx, y - sy)
        fx, fy = _times(change, (sx - tx) / gap, (sy - ty) / gap)
        fx, fy = _solve(middle, fx, fy)
        ys[j, 0], ys[j, 1] = x + dx + (fx - (sx - tx)), y + dy + (fy - (sy - ty))
    return ys
