"""The parts of an ODD description that follow from which mechanisms a study uses."""

from collections.abc import Iterator, Sequence

from abm.analysis.folder import ResultFolder
from abm.arrays import State
from abm.settings.key_declaration import ON, meets
from abm.settings.scope import SIDES
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import join_words
from abm.visualizations.words.trial_names import outcome_words

_STATE = {
    "users": {
        "users.groups": "a group",
        "users.activity_spread": "an activity",
        "users.attention_spread": "a level of attention",
        "users.frustration": "a satisfaction",
        "users.boredom": "a memory of what it consumed",
        "users.follow_chance": "the creators whom it follows",
        "friends.network": "friends",
    },
    "creators": {
        "creators.groups": "a group",
        "creators.activity_spread": "an activity",
        "creators.quality_spread": "a quality",
        "creators.post_rate": "its live posts, each with a style, a quality, an age and its likes",
    },
}
_CHURN = (
    *(f"{side}.{rate}_rate" for side in ("users", "creators") for rate in ("leave", "arrival")),
    "users.frustration",
    "creators.viability",
)


class Mechanisms:
    """`states` are all the settings that some run of the study has at some time."""

    def __init__(self, data: ResultFolder, states: Sequence[State]) -> None:
        self._data = data
        self._states = states
        self._learns = any(each["recommender.kind"] != "oracle" for each in states)
        self._has_feed = len(data.cells_without_a_feed) < len(data.cells)

    def patterns(self) -> list[str]:
        """What the study judges."""
        data = self._data
        if data.manifest.get("trial"):
            return [outcome_words(data, each) for each in data.manifest["trial"]["outcomes"]]
        return list(map(Names(data).measures.phrase, data.focus))

    def entities(self) -> list[tuple[str, str]]:
        """Each kind of entity, and its state."""
        found = []
        for side, vector in (("users", "a taste u"), ("creators", "a style v")):
            own = [words for key, words in _STATE[side].items() if self._uses(key)]
            found.append((f"each of the {side}", "; ".join([vector, *own])))
        if self._has_feed:
            learned = "; a recommender, and the log of feedback that it learns from" if self._learns else ""
            found.append(("the platform", f"a policy{learned}"))
        return found

    def schedule(self) -> Iterator[str]:
        """What happens at one instant, in order."""
        if self._has_feed:
            yield "Each visiting user is shown a slate, consumes some of it, and may like that."
        moving = [side for side in SIDES if self._uses(f"{side}.rate")]
        if moving:
            yield f"The {join_words(moving)} move, by the rules of section 7."
        for key, result in (("users.follow_chance", "follows"), ("users.reshare_chance", "reshares")):
            if self._uses(key):
                yield f"Likes lead to {result}, at every whole time."
        if self._uses("creators.post_rate"):
            yield "Posts expire and new ones are published, at every whole time."
        yield "The measures are recorded, if a record is due."
        if any(entry["interventions"] for entry in self._data.cells.entries):
            yield "The interventions that are due take effect."
        if self._uses(*_CHURN):
            yield "Agents leave, and then newcomers arrive."
        if self._uses("attack.kind"):
            yield "Fake accounts post their likes."
        if self._learns:
            yield "The recommender is retrained, if that is due."

    def concepts(self) -> list[tuple[str, str]]:
        told = [] if self._data.manifest.get("trial") else self._data.focus
        definitions = " ".join(filter(None, map(Names(self._data).measures.definition, told)))
        seeks = any(each["creators.strategy"] != "follow" for each in self._states)
        sensed = " or, with a strategy, what that strategy's rule uses" if seeks else ""
        channels = {
            "through the creators": self._has_feed and self._uses("creators.rate"),
            "through the recommender": self._learns,
            "through the counts of likes": self._uses("policy.popularity", "users.social_proof")
            or any(each["policy.order"] == "likes" for each in self._states),
            "as friends": self._uses("friends.network"),
        }
        ways = join_words(way for way, is_used in channels.items() if is_used)
        has_groups = self._uses("users.groups", "creators.groups")
        return [
            (
                "Basic principles",
                "Users and creators change with whom they meet, and the platform decides who meets.",
            ),
            ("Emergence", f"No rule sets {join_words(self.patterns(), 'or')}."),
            (
                "Adaptation and objectives",
                "Users follow fixed rules. Creators with a strategy seek an audience."
                if seeks
                else "Agents follow fixed rules, and have no objective.",
            ),
            (
                "Learning and prediction",
                "A recommender learns from likes to predict what suits whom. It never sees a true taste."
                if self._learns
                else "No recommender learns, and nobody predicts.",
            ),
            ("Sensing", f"A user senses what it consumes, and a creator its audience{sensed}."),
            ("Interaction", f"Users affect each other {ways}." if ways else "No stock rule connects users."),
            (
                "Stochasticity",
                "Every random number is computed from the seed, the run, its purpose, the agent and that "
                "agent's turn. So the versions of a study draw the same numbers.",
            ),
            (
                "Collectives",
                "The scenario assigns agents to groups." if has_groups else "No groups are assigned.",
            ),
            ("Observation", f"The measures use the true vectors, and change nothing. {definitions}"),
        ]

    def _uses(self, *keys: str) -> bool:
        """Whether some run has one of these keys on, for everybody or in a group."""
        for state in self._states:
            for name, value in state.items():
                side, _, rest = name.partition(".groups.")
                forms = (f"{side}.groups", f"{side}.{rest.partition('.')[2]}") if rest else (name,)
                if any(form in keys for form in forms) and meets(value, ON):
                    return True
        return False
