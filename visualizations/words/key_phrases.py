"""Settings and interventions in everyday words, from what their keys declare."""

from collections.abc import Iterable, Mapping
from typing import Any

from abm.arrays import State
from abm.run.declared_keys import stock_declarations
from abm.settings.key_declaration import Declaration
from abm.settings.stored_declarations import restored_declaration
from abm.settings.wording import describe, describe_changes
from abm.visualizations.words.prose import join_words


class KeyPhrases:
    """`own` has the stored declarations of a study's components and plug-ins.

    `with_posts` says for each of its runs whether it has posts.
    """

    def __init__(self, own: Mapping[str, State], with_posts: Iterable[bool] = ()) -> None:
        self._with_posts = set(with_posts)
        self.own = {key: restored_declaration(each) for key, each in own.items()}
        self.declarations = stock_declarations() | self.own

    def of(self, key: str) -> Declaration:
        """A bare name may be that of an intervention's key, such as `at`."""
        return self.declarations.get(key) or self.declarations.get(f"interventions.N.{key}") or Declaration()

    def name(self, key: str) -> str:
        """Such as "the users' like sharpness". Where no words are declared, the key itself gives them."""
        if self.of(key).words:
            return with_items(with_table(self.of(key).words, key), self._with_posts)
        *tables, name = key.replace("_", " ").split(".")
        if not tables:
            return f"the {name}"
        if tables[1:2] == ["groups"] and tables[2:]:
            return f"the {name} of the {tables[0]} in “{tables[2]}”"
        owner = " ".join(tables)
        return f"the {owner}' {name}" if owner.endswith("s") else f"the {owner}'s {name}"

    def scale_note(self, key: str) -> str:
        return f" ({with_items(self.of(key).scale, self._with_posts)})" if self.of(key).scale else ""

    def explained_once(self, texts: list[str]) -> list[str]:
        """`texts` with each note on a scale kept only where it first appears."""
        joined = "\0".join(texts)
        for note in filter(None, map(self.scale_note, self.declarations)):
            before, found, after = joined.partition(note)
            joined = before + found + after.replace(note, "")
        return joined.split("\0")

    def has_words(self, key: str, value: Any) -> bool:
        """Whether a reader is helped by hearing that a version leaves this setting as it is."""
        declared = self.of(key)
        if describe(value) in declared.says:
            return True
        return value is not None and bool(
            declared.words or declared.in_opening or (value and "" in declared.says)
        )

    def statement(self, key: str, value: Any) -> str:
        says = self.of(key).says
        text = says.get(describe(value)) or says.get("")
        if text:
            return with_items(with_table(text, key), self._with_posts).replace("{}", value_words(value))
        return f"{self.name(key)} is {value_words(value)}{self.scale_note(key)}"

    def opening_statement(self, key: str, settings: State) -> str:
        """For a setting at the start of a run. An attack that begins later is told with its time."""
        text = self.statement(key, settings.get(key))
        if key == "attack.kind" and settings.get(key) and settings.get("attack.start"):
            return f"from {moment(settings['attack.start'], settings)}, {text}"
        return text

    def intervention(self, table: State, settings: State) -> str:
        """Such as "from round 30 until round 80, the feed draws only from a user's 5 best matches"."""
        actions = [self.statement(key, value) for key, value in table["set"].items()]
        if "call" in table:
            actions.append(f"the function {table['call']} is called")
        return f"{_timing(table, settings)}, {join_words(actions)}"


def needs_a_feed(key: str) -> bool:
    """Whether a sentence about the key would be false where there is no feed."""
    return key.startswith(("policy.", "recommender.", "platform.")) and key != "policy.slate"


def with_table(text: str, key: str) -> str:
    return text.replace("{table}", key.rpartition(".")[0])


def with_items(text: str, with_posts: Iterable[bool]) -> str:
    """Name what the feed ranks in some runs, for each of which `with_posts` says whether it has posts."""
    nouns = sorted({"post" if each else "creator" for each in with_posts}) or ["creator"]
    return text.replace("{item}", " or ".join(nouns)).replace(
        "{items}", " or ".join(f"{noun}s" for noun in nouns)
    )


def value_words(value: Any) -> str:
    if type(value) not in (int, float):
        return describe(value)
    return describe(value).replace("inf", "∞").replace("-", "−")


def time_units(settings: State) -> str:
    """What time is counted in, in the plural."""
    return str(
        settings.get("timing.unit")
        or ("rounds" if settings.get("timing.mode") == "rounds" else "units of time")
    )


def time_name(settings: State) -> str:
    """What a point in time is called: "round", "day", or just "time"."""
    units = time_units(settings)
    return units.removesuffix("s") if units.endswith("s") else "time"


def moment(time: Any, settings: State) -> str:
    return f"{time_name(settings)} {value_words(time)}"


def _timing(table: State, settings: State) -> str:
    parts = []
    when, who = table.get("when"), table.get("who")
    if table.get("at") or not when:
        parts.append(f"from {moment(table.get('at', 0), settings)}")
    if when:
        side = "above" if when.get("above") is not None else "below"
        parts.append(f"once the measure “{when['measure']}” is {side} {value_words(when[side])}")
    if "until" in table:
        parts.append(f"until {moment(table['until'], settings)}")
    for key, words in (("lasts", "for"), ("every", "every"), ("ramp", "gradually over")):
        if key in table:
            parts.append(f"{words} {value_words(table[key])} {time_units(settings)}")
    if isinstance(who, dict) and who.get("randomize"):
        parts.append(_randomized(who))
    elif isinstance(who, dict):
        chosen = {key: value for key, value in who.items() if value is not None}
        parts.append(f"for some agents ({describe_changes(chosen)})")
    elif who:
        parts.append(f"for some agents ({describe(who)})")
    return " ".join(parts)


def _randomized(who: State) -> str:
    if who["share"] == 1:
        return "for everybody"
    units = {
        "users": "users",
        "clusters": f"clusters of about {who.get('cluster_size')} users",
        "creators": "creators with their audiences",
    }
    return f"for a random {100 * who['share']:g}% of the {units[who['randomize']]}"
