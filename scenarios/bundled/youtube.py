"""The component of the scenario `youtube`: the list of next videos, and what people chose from it.

Like a plug-in of your own, it uses only the public names of `abm`.
"""

from typing import Any, ClassVar, Literal

import numpy as np

import abm

PRO, ANTI = 0, 1
"""The sides, in the order of the creators' groups."""
_LIST = 4
_FROM_THE_SAME_SIDE = {"fixed": 4, "balanced": 2, "slanted": 3}


class YouTubeSettings(abm.Settings):
    lists: Literal["fixed", "balanced", "slanted"] = abm.Key(
        "fixed", frozen=True, words="the lists of videos"
    )
    """Of the four videos on a list, all, two or three are from the side of the video just watched."""
    seed: Literal["pro", "anti"] = abm.Key("pro", frozen=True, words="the moderates' first video")
    """The side of the moderates' first video. Everybody else starts on their own side."""


class Sidebar(abm.Platform):
    """Offers four videos. The first list is all from one side, so that it stands for the seed video."""

    def recommend(self, users: Any) -> Any:
        study = self.model.component("youtube")
        sides = study.last_side[users, None]
        alike = np.where(study.watched[users, None] > 0, _FROM_THE_SAME_SIDE[study.settings.lists], _LIST)
        listed = np.where(np.arange(_LIST) < alike, sides, 1 - sides)
        videos = np.array([np.flatnonzero(self.creators.groups == side) for side in (PRO, ANTI)])
        return videos[listed, np.arange(_LIST)]

    def probabilities(self, users: Any) -> Any:
        chances = np.zeros((len(users), len(self.items)))
        np.put_along_axis(chances, self.recommend(users), 1, axis=1)
        return chances


@abm.register("youtube")
class YouTube(abm.Component):
    name = "youtube"
    settings: YouTubeSettings
    measures: ClassVar = {
        "diet": abm.Measure("Diet", "The share of pro videos among those chosen after the seed", range=(0, 1))
    }
    last_side = abm.StateVariable("last_side", PRO, per="users")
    watched = abm.StateVariable("watched", 0, per="users")
    chosen_pro = abm.StateVariable("chosen_pro", 0, per="users")

    @classmethod
    def check(cls, scenario: Any) -> None:
        if scenario.timing.mode != "rounds" or scenario.creators.post_rate is not None:
            raise abm.InputError("The component youtube needs rounds, and no posts.")

    def start(self) -> None:
        sides = {"pro": PRO, "anti": ANTI}
        sides["moderate"] = sides[self.settings.seed]
        self.last_side[:] = np.array([sides[name] for name in self.users.group_names])[self.users.groups]
        self.set({"platform.agent": Sidebar})

    def observe(self, responses: abm.Responses) -> None:
        viewings = responses[responses.consumed]
        users = viewings.users
        self.last_side[users] = self.creators.groups[viewings.creators]
        self.chosen_pro[users] += (self.watched[users] > 0) & (self.last_side[users] == PRO)
        self.watched[users] += 1

    def measure(self, window: abm.Window) -> dict[str, float]:
        return self._diet(self.users.present)

    def measure_group(self, window: abm.Window, population: abm.Population, group: int) -> dict[str, float]:
        return self._diet(population.groups == group) if population is self.users else {}

    def _diet(self, who: Any) -> dict[str, float]:
        chosen = (self.watched[who] - 1).clip(min=0).sum()
        return {"diet": self.chosen_pro[who].sum() / chosen if chosen else np.nan}
