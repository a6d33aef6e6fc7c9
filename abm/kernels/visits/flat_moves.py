"""How an agent moves, and gets bored, in a flat space. Its coordinates run from −1 to 1."""

from typing import Any

from abm.arrays import Floats
from abm.kernels.compiling import inline
from abm.kernels.numeric.vectors import dot


@inline
def add_pull(total: Floats, weight: float, towards: Floats, start: Floats) -> None:
    """total ← total + weight · (towards − start)."""
    for k in range(len(start)):
        total[k] += weight * (towards[k] - start[k])


@inline
def noise_size(rule: Any, axes: int) -> float:
    """noise · D / √(2k)."""
    return float(rule["noise"] / (2.0 * axes * rule["falloff"]) ** 0.5)


@inline
def move_flat(
    vector: Floats,
    pull: Floats,
    step: float,
    reach: float,
    rule: Any,
    origins: Floats,
    row: Any,
    noise: Floats,
) -> None:
    """x ← clip(x + (step · pull + η · stubbornness · (x(0) − x)) / max(1, reach, η · stubbornness) + noise).

    `reach` is η · Σ|f|. Dividing by it keeps a user from going past all that pulls it. x(0) is
    `origins[row]`, and `noise` is read only if the rule has any.
    """
    anchor = rule["rate"] * rule["stubbornness"]
    longest = max(reach, anchor)
    if longest > 1.0:
        step /= longest
        anchor /= longest
    for k in range(rule["fixed_dimensions"], len(vector)):
        moved = vector[k] + step * pull[k]
        if anchor > 0:
            moved += anchor * (origins[row, k] - vector[k])
        if rule["noise"] > 0:
            moved += noise[k]
        vector[k] = min(1.0, max(-1.0, moved))


@inline
def remember_consumed(means: Floats, style: Floats, step: float) -> None:
    """Update the two running means that follow h in a row of `consumed_means`."""
    axes = len(style)
    means[axes] += step * (1.0 - means[axes])
    means[axes + 1] += step * (dot(style, style) - means[axes + 1])


@inline
def likeness_to_consumed(falloff: float, means: Floats, style: Floats) -> float:
    """The running mean of 1 − ‖v′ − v‖² / D² over the styles v′ consumed."""
    weight = means[len(style)]
    squares = means[len(style) + 1] - 2.0 * dot(style, means) + weight * dot(style, style)
    return float(weight - falloff * squares)
