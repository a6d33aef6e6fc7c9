"""L-BFGS. The libraries' versions take longer for a step than the compiled gradient does."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from scipy.linalg.blas import daxpy

from abm.arrays import Floats

_PATIENCE = 10


class Minimum(NamedTuple):
    point: Floats
    loss: float
    converged: bool


def minimize(
    function: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    variances: Floats,
    tolerance: float,
    most_steps: int,
) -> Minimum:
    """Descend until ten steps together gain less than `tolerance`. `function` gives a loss and its gradient.

    `variances` holds a guess at 1 over each second derivative. Where it is 0, the number stays as it is.
    """
    loss, gradient = function(point)
    # A long memory saves steps, but with many numbers it costs more than the steps would.
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=20 if len(point) < 50_000 else 6)
    losses = [loss]
    scale = 0.1
    for _ in range(most_steps):
        direction = _newton_step(gradient, history, variances, scale)
        slope = float(gradient @ direction)
        size = 1.0
        while True:
            step = size * direction
            new_point = point + step
            new_loss, new_gradient = function(new_point)
            if new_loss <= loss + 1e-4 * size * slope:
                break
            # To the lowest point of the parabola through what is known, within limits. NaN gives the lower.
            size *= max(0.1, min(-size * slope / (2 * (new_loss - loss - size * slope)), 0.5))
            if -size * slope < 1e-4 * tolerance:
                return Minimum(point, loss, True)
        change = new_gradient - gradient
        curvature = float(step @ change)
        if curvature > 1e-12:
            history.append((step, change, curvature))
            scale = curvature / float(change @ (variances * change))
        else:
            scale *= 2
        point = new_point
        loss = new_loss
        gradient = new_gradient
        losses.append(loss)
        if len(losses) > _PATIENCE and losses[-1 - _PATIENCE] - loss < tolerance:
            return Minimum(point, loss, True)
    return Minimum(point, loss, False)


def _newton_step(
    gradient: Floats, history: deque[tuple[Floats, Floats, float]], variances: Floats, scale: float
) -> Floats:
    """Nocedal's two loops."""
    direction = -gradient
    weights = []
    for step, change, curvature in reversed(history):
        weights.append(step @ direction / curvature)
        direction = daxpy(change, direction, a=-weights[-1])
    direction *= variances
    direction *= scale
    for step, change, curvature in history:
        direction = daxpy(step, direction, a=weights.pop() - change @ direction / curvature)
    return direction
