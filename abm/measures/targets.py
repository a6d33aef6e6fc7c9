"""Measures of what an attack's targets have gained."""

import numpy as np

from abm.measures.feeds import ratio
from abm.measures.window import Scene


def targets(scene: Scene) -> dict[str, float]:
    """Drift is ⟨u(t) − u(0), v(0)⟩, averaged over pairs of a user and a target.

    The target's starting style is the fixed mark, so that a target's own move does not pass for persuasion.
    """
    campaign = scene.simulation.campaign
    if not campaign.measured:
        return {}
    rows, styles, tastes = campaign.targets
    original = scene.users < len(tastes)
    before = np.einsum("id,td->it", tastes[scene.users[original]], styles)
    drift = np.einsum("id,td->it", scene.tastes[original], styles) - before
    return {
        "target_exposure": ratio(scene.exposure[np.isin(scene.rows, rows)].sum(), scene.exposure.sum()),
        "target_drift_liked": ratio(drift[before > 0].sum(), int((before > 0).sum())),
        "target_drift_disliked": ratio(drift[before < 0].sum(), int((before < 0).sum())),
    }
