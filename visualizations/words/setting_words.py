"""Settings and interventions in everyday words. A key that is in neither table is printed as it is."""

from typing import Any

from abm.arrays import State
from abm.settings.wording import describe, describe_changes
from abm.visualizations.words.prose import join_words

NAMES = {
    "policy.beta": "the feed's sharpness β",
    "policy.top_k": "the shortlist's length k",
    "policy.threshold": "the lowest score shown",
    "policy.diversity": "the reward for variety ρ",
    "policy.uniform_traffic": "the share of random recommendations",
    "policy.slate": "the length of a slate",
    "policy.following": "the share of slots for followed creators",
    "policy.bridging": "the reward for creators whom both sides like",
    "policy.slate_diversity": "the penalty on similar creators in a slate",
    "policy.exposure_floor": "each creator's guaranteed fraction of an equal share",
    "users.choice": "how users choose from a slate",
    "users.attention": "the attention that carries over to the next slot",
    "users.follow_chance": "the chance that a like leads to a follow",
    "defence.kind": "the defence",
    "defence.share": "the share of accounts that the detector suspects",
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
    "until": "the end of the change",
    "lasts": "the length of the change",
    "every": "the time between changes",
    "ramp": "the length of the ramp",
    "who": "the share who get the change",
    "dimensions": "the number of dimensions",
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
    "recommender.kind = item_knn": "the recommender shows creators like those that a user liked",
    "recommender.kind = denoised_bpr": "the recommender is a BPR that ignores the likes that fit worst",
    "recommender.scaling = scores": "scores are scaled user by user",
    "policy.slate": "a visit shows {} creators",
    "policy.following = 0": "follows play no part in the feed",
    "policy.following = 1": "the feed is chronological: it shows the newest posts of followed creators",
    "policy.bridging": "the feed rewards creators whom both sides like (with the weight {})",
    "policy.bridging = 0": "the feed does not reward creators whom both sides like",
    "policy.bridging_groups": "the two sides are the groups {}",
    "policy.exposure_floor": "every creator is guaranteed {} times an equal share of the impressions",
    "policy.exposure_floor = 0": "no creator is guaranteed any impressions",
    "defence.kind = detector": "a detector leaves suspicious accounts out of the recommender's training",
    "defence.kind = off": "the platform has no defence",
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
    """Such as "the users' like sharpness"."""
    if key in NAMES:
        return NAMES[key]
    *tables, name = key.replace("_", " ").split(".")
    if not tables:
        return f"the {name}"
    if tables[1:2] == ["groups"]:
        return f"the {name} of the {tables[0]} in “{tables[2]}”"
    owner = " ".join(tables)
    return f"the {owner}' {name}" if owner.endswith("s") else f"the {owner}'s {name}"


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


def opening_statement(key: str, settings: State) -> str:
    """`statement` for a setting at the start of a run. An attack that begins later is told with its time."""
    text = statement(key, settings.get(key))
    if key == "attack.kind" and settings.get(key) and settings.get("attack.start"):
        return f"from {moment(settings['attack.start'], settings)}, {text}"
    return text


def statement(key: str, value: Any) -> str:
    if text := STATEMENTS.get(describe_changes({key: value})) or STATEMENTS.get(key):
        return text.format(value_words(value))
    return f"{setting_name(key)} is {value_words(value)}{scale_note(key)}"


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


def intervention_words(table: State, settings: State) -> str:
    """Such as "from round 30 until round 80, the feed draws only from a user's 5 best matches"."""
    parts = [f"from {moment(table.get('at', 0), settings)}"]
    if when := table.get("when"):
        side = "above" if when.get("above") is not None else "below"
        condition = f"once the measure “{when['measure']}” is {side} {value_words(when[side])}"
        parts = [*parts * bool(table.get("at")), condition]
    if "until" in table:
        parts.append(f"until {moment(table['until'], settings)}")
    unit = time_units(settings)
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
