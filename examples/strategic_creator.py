"""One creator stops following its audience, and moves to win exposure instead."""

import numpy as np

import abm


class Strategist(abm.Creator):
    def next_style(self, audience):
        """Climb Σ p_j, its expected audience. Under the softmax its slope is β · Σ p_j (1 − p_j) u_j."""
        platform = self.model.platform
        users = platform.users
        own = platform.items.authors == self.row  # its posts or, without posts, itself
        chances = platform.probabilities(users.present)[:, own]
        slope = (chances * (1 - chances)).sum(1) @ users.vectors[users.present]
        return self.style + self.settings.creators.rate * slope / (np.linalg.norm(slope) or 1)


def its_exposure(model):
    return model.creator(0).exposure


study = abm.Study(
    abm.Scenario(duration=100, policy={"beta": 3}, record={"measures": {"its_exposure": its_exposure}}),
    arms={"follows": [], "strategic": [abm.at(0, {"creators.agent": Strategist}, who=[0])]},
    replicates=30,
)
effects = study.run().effects()
print(effects.query("measure in ['its_exposure', 'polarization'] and summary == 'final'").to_string())
