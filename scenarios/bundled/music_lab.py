"""The component of the scenario `music-lab`: the songs, the visitors' appetite, and what was counted.

Like a plug-in of your own, it uses only the public names of `abm`.
"""

from typing import Any, ClassVar, Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

import abm

LISTENS = {1: 3.7, 2: 3.9, 3: 8.1}
"""Per visitor, in each population's independent world."""
SECOND_STAGE = 1
"""The time at which experiment 4 goes on from a world of experiment 3."""
_MOST_ACTIVE = 0.05
_HIGHEST_LEVEL = 1000


class MusicLabSettings(abm.Settings):
    population: Literal[1, 2, 3] = abm.Key(1, frozen=True, words="the population")
    """The experiment whose visitors come."""
    appeal_1: float = abm.Key(-1, frozen=True, words="the songs' appeal in experiment 1")
    """The log-odds that somebody who listens to the median song downloads it."""
    appeal_2: float = abm.Key(-1, frozen=True, words="the songs' appeal in experiment 2")
    appeal_3: float = abm.Key(-1, frozen=True, words="the songs' appeal in experiment 3")
    spread_1: float = abm.Key(0.5, ge=0, frozen=True, words="the spread of appeal in experiment 1")
    """The standard deviation of those log-odds between songs."""
    spread_2: float = abm.Key(0.5, ge=0, frozen=True, words="the spread of appeal in experiment 2")
    spread_3: float = abm.Key(0.5, ge=0, frozen=True, words="the spread of appeal in experiment 3")
    second_stage: Literal["none", "unchanged", "inverted"] = abm.Key(
        "none", frozen=True, words="the counts in experiment 4"
    )
    """What becomes of the counts at time 1, from when the downloads are counted anew."""


@abm.register("music_lab")
class MusicLab(abm.Component):
    name = "music_lab"
    settings: MusicLabSettings
    measures: ClassVar = {
        "download_gini": abm.Measure(
            "Inequality of downloads", "The Gini coefficient of the songs' downloads", range=(0, 1)
        ),
        "downloads_per_visitor": abm.Measure("Downloads per visitor", "How many songs a visitor downloads"),
        "downloading_share": abm.Measure(
            "Visitors who download", "The share of visitors who download anything", range=(0, 1)
        ),
        "most_active_share": abm.Measure(
            "Downloads by the most active", "The share of downloads made by 5% of visitors", range=(0, 1)
        ),
        "former_top_share": abm.Measure(
            "The former top song's share",
            "The share of new downloads that goes to the song which led before experiment 4",
            range=(0, 1),
        ),
    }
    song_downloads = abm.StateVariable("song_downloads", 0, per="creators")
    visitor_downloads = abm.StateVariable("visitor_downloads", 0, per="users")
    has_visited = abm.StateVariable("has_visited", False, per="users")
    former_top = abm.StateVariable("former_top", -1)

    def start(self) -> None:
        """The songs' appeal follows a normal curve, and is the same in every world."""
        population = self.settings.population
        songs = self.creators.present
        appeal = getattr(self.settings, f"appeal_{population}")
        spread = getattr(self.settings, f"spread_{population}")
        quantiles = ndtri((np.arange(len(songs)) + 0.5) / len(songs))
        self.set({"creators.quality": appeal + spread * quantiles}, who=songs)
        self.set({"users.attention_level": attention_level(self.scenario, LISTENS[population])})
        if self.settings.second_stage != "none":
            self.schedule("go_on", SECOND_STAGE)

    @abm.event("go_on")
    def go_on(self) -> None:
        """Inverted, the top song has the bottom song's count, the second the second last's, and so on."""
        counts = self.items.likes.copy()
        ranking = np.lexsort((self.random.uniform("ties", self.creators.present, 0), counts))
        self.former_top = int(ranking[-1])
        if self.settings.second_stage == "inverted":
            counts[ranking] = counts[ranking[::-1]]
            self.set_likes(counts)
        self.song_downloads[:] = 0
        self.visitor_downloads[:] = 0
        self.has_visited[:] = False

    def observe(self, responses: abm.Responses) -> None:
        self.has_visited[responses.users] = True
        downloads = responses[responses.liked]
        np.add.at(self.song_downloads, downloads.creators, 1)
        np.add.at(self.visitor_downloads, downloads.users, 1)

    def measure(self, window: abm.Window) -> dict[str, float]:
        songs = self.song_downloads
        total = songs.sum()
        if not total:
            return dict.fromkeys(self.measures, np.nan)
        visitors = np.sort(self.visitor_downloads[self.has_visited])[::-1]
        return {
            "download_gini": abs(songs[:, None] - songs).mean() / (2 * songs.mean()),
            "downloads_per_visitor": visitors.mean(),
            "downloading_share": (visitors > 0).mean(),
            "most_active_share": visitors[: round(_MOST_ACTIVE * len(visitors))].sum() / total,
            "former_top_share": songs[self.former_top] / total if self.former_top >= 0 else np.nan,
        }


def attention_level(scenario: Any, listens: float) -> float:
    """The level at which a visitor to an independent world listens to so many songs, on average."""
    spread = max(scenario.users.attention_spread, 1e-9)
    curve = np.arange(1.0, scenario.policy.slate + 1) ** -scenario.users.attention_decay

    def surplus(level: float) -> float:
        """A song's chance is min(1, attention), where the attention is log-normal."""
        attention = level * curve
        certain = np.log(attention) / spread - spread / 2
        return float((ndtr(certain) + attention * ndtr(-certain - spread)).sum() - listens)

    if surplus(_HIGHEST_LEVEL) < 0:
        raise abm.InputError(f"With this attention curve and spread, no level gives {listens} listens.")
    return float(brentq(surplus, 1e-6, _HIGHEST_LEVEL))
