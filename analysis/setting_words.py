"""Settings and interventions in everyday words. A key that is in neither table is printed as it is."""

from typing import Any

from abm.analysis.wording import join_words
from abm.arrays import State
from abm.settings.wording import describe, describe_changes

NAMES = {
    "policy.beta": "the feed's sharpness β",
    "policy.top_k": "the shortlist's length k",
    "policy.threshold": "the lowest score shown",
    "policy.diversity": "the reward for variety ρ",
    "policy.uniform_traffic": "the share of random recommendations",
    "users.rate": "the users' drift rate",
    "creators.rate": "the creators' drift rate",
    "users.dislike_weight": "the users' dislike weight",
    "creators.dislike_weight": "the creators' dislike weight",
    "users.impact": "the users' drift rule",
    "creators.impact": "the creators' drift rule",
    "users.stubbornness": "the users' stubbornness",
    "creators.stubbornness": "the creators' stubbornness",
    "users.noise": "the size of the users' random steps",
    "creators.noise": "the size of the creators' random steps",
    "users.boredom": "the users' boredom",
    "creators.strategy": "the creators' strategy",
    "users.fixed_dimensions": "the number of fixed traits",
    "users.count": "the number of users",
    "creators.count": "the number of creators",
    "creators.cold_start": "a newcomer's guaranteed impressions",
    "recommender.kind": "the recommender",
    "friends.share": "the share of visits that friends decide",
    "friends.cross_share": "the share of friendships across groups",
    "attack.budget": "the number of fake accounts per user",
    "at": "the start of the change",
}
SYMBOLS = {"policy.beta": "β", "policy.top_k": "k", "policy.diversity": "ρ", "at": "start"}
"""Short names for swept keys. Each appears in the key's entry in `NAMES`."""
SCALES = {
    "policy.beta": "0 shows creators at random, ∞ only a user's best match",
    "policy.top_k": "the feed draws only from a user's k best matches",
    "users.dislike_weight": "what is disliked repels at 1, and attracts at −1",
    "creators.dislike_weight": "what is disliked repels at 1, and attracts at −1",
}
"""What the values of a key mean, where its name does not say."""
STATEMENTS = {
    "policy.top_k": "the feed draws only from a user's {} best matches",
    "policy.top_k = 1": "the feed shows only a user's best match",
    "policy.top_k = off": "the feed can show any creator",
    "policy.threshold = off": "no score is too low to be shown",
    "recommender.kind": "the recommender is {}",
    "recommender.kind = oracle": "the recommender knows every taste",
    "recommender.kind = popularity": "the recommender ranks by likes alone",
    "recommender.kind = two_tower": "a two-tower recommender learns from likes",
    "recommender.kind = bpr": "the recommender is BPR, which learns from likes",
    "recommender.kind = apr": "the recommender is APR, a BPR trained to resist attacks",
    "recommender.kind = pamacf": "the recommender is PamaCF, a BPR trained to resist attacks",
    "attack.kind": "fake accounts promote some creators, the targets ({} attack)",
    "attack.kind = off": "nobody attacks",
    "creators.banned = true": "creators are banned",
    "creators.viability": "creators leave if their audience stays under {}",
    "users.rate = 0": "users' tastes never change",
    "creators.rate = 0": "creators' styles never change",
}
"""By key, or by key and value."""


def value_words(value: Any) -> str:
    if type(value) not in (int, float):
        return describe(value)
    return describe(value).replace("inf", "∞").replace("-", "−")


def setting_name(key: str) -> str:
    return NAMES.get(key, key)


def scale_note(key: str) -> str:
    return f" ({SCALES[key]})" if key in SCALES else ""


def explained_once(texts: list[str]) -> list[str]:
    """`texts` with each note from `SCALES` kept only where it first appears."""
    joined = "\0".join(texts)
    for key in SCALES:
        before, note, after = joined.partition(scale_note(key))
        joined = before + note + after.replace(scale_note(key), "")
    return joined.split("\0")


def has_words(key: str, value: Any) -> bool:
    """Whether a reader is helped by hearing that a version leaves this setting as it is."""
    if describe_changes({key: value}) in STATEMENTS:
        return True
    return value is not None and (key in NAMES or (bool(value) and key in STATEMENTS))


def statement(key: str, value: Any) -> str:
    if text := STATEMENTS.get(describe_changes({key: value})) or STATEMENTS.get(key):
        return text.format(value_words(value))
    return f"{setting_name(key)} is {value_words(value)}{scale_note(key)}"


def moment(time: Any, settings: State) -> str:
    return f"{'round' if settings['timing.mode'] == 'rounds' else 'time'} {value_words(time)}"


def intervention_words(table: State, settings: State) -> str:
    """Such as "from round 30 until round 80, the feed draws only from a user's 5 best matches"."""
    parts = [f"from {moment(table.get('at', 0), settings)}"]
    if when := table.get("when"):
        side = "above" if when.get("above") is not None else "below"
        condition = f"once the measure “{when['measure']}” is {side} {value_words(when[side])}"
        parts = [*parts * bool(table.get("at")), condition]
    if "until" in table:
        parts.append(f"until {moment(table['until'], settings)}")
    unit = "rounds" if settings["timing.mode"] == "rounds" else "units of time"
    for key, words in (("lasts", "for"), ("every", "every"), ("ramp", "gradually over")):
        if key in table:
            parts.append(f"{words} {value_words(table[key])} {unit}")
    if who := table.get("who"):
        chosen = (
            {key: value for key, value in who.items() if value is not None} if isinstance(who, dict) else {}
        )
        parts.append(f"for some agents ({describe_changes(chosen) or describe(who)})")
    actions = [statement(key, value) for key, value in table["set"].items()]
    actions += [f"the function {table['call']} is called"] if "call" in table else []
    return f"{' '.join(parts)}, {join_words(actions)}"
