"""A third of the users have their own rule: they move only towards what is neither alien nor familiar."""

import abm


class Curious(abm.User):
    def next_taste(self, creator):
        style = self.consumed_style(creator)  # that of the post, where there are posts
        if abs(self.taste @ style) < 0.5:
            return self.taste + self.settings.users.rate * style
        return self.taste


study = abm.Study(
    abm.Scenario(duration=150),
    arms={"baseline": [], "curious": [abm.at(0, {"users.agent": Curious}, who=1 / 3)]},
    replicates=10,
)
effects = study.run().effects()
print(effects.query("measure in ['polarization', 'user_polarization']").to_string())
