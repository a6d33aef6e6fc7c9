"""A component of one's own: creators get strikes when their audience dislikes them, and are then
suspended.

Run this file for a study. To watch it in the dashboard:

    abm serve --plugin examples/moderation.py --set 'components=["moderation"]'
"""

import numpy as np

import abm


class ModerationSettings(abm.Settings):
    strikes: int = abm.Key(3, ge=1, words="the number of strikes", idle={".suspension": 0})
    """So many strikes lead to a suspension."""
    suspension: float = abm.Key(
        10,
        ge=0,
        words="the length of a suspension",
        method="A creator with {.strikes} strikes is suspended for {} units of time",
    )
    """How long a suspension lasts. 0 turns moderation off."""


@abm.register("moderation")
class Moderation(abm.Component):
    name = "moderation"
    settings: ModerationSettings
    measures = {
        "suspended_share": abm.Measure("Suspended creators", "The share of creators who are suspended")
    }
    strikes = abm.StateVariable("strikes", 0, per="creators")
    suspended_until = abm.StateVariable("suspended_until", np.inf, per="creators")

    def observe(self, responses):
        """A creator gets a strike for each unit of time with more dislikes than likes."""
        responses = responses[responses.consumed]
        votes = np.bincount(responses.creators, np.where(responses.liked, 1, -1), len(self.creators))
        self.strikes += votes < 0

    @abm.event("review", every=1)
    def review(self):
        back = np.flatnonzero(self.suspended_until <= self.clock.now)
        self.unset("creators.banned", who=back)
        self.suspended_until[back] = np.inf
        if self.settings.suspension:
            out = np.flatnonzero(self.strikes >= self.settings.strikes)
            self.set({"creators.banned": True}, who=out)
            self.strikes[out] = 0
            self.suspended_until[out] = self.clock.now + self.settings.suspension

    def measure(self, window):
        return {"suspended_share": np.isfinite(self.suspended_until[self.creators.present]).mean()}


if __name__ == "__main__":
    study = abm.Study(
        abm.Scenario(duration=100, components=[Moderation]),
        sweep={"moderation.strikes": [2, 5], "moderation.suspension": [0, 20]},
        replicates=10,
    )
    results = study.run(out="results/moderation")
    print(results.effects().query("measure in ['polarization', 'suspended_share']").to_string())
