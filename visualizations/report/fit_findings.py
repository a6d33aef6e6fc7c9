"""What a fit to a log found, in sentences and tables. Everything here comes from fit.json."""

from pathlib import Path

from abm.arrays import State
from abm.fitting.comparison import POPULARITY, STILL_TASTES
from abm.fitting.fit_keys import DEFAULT_THEORY, OWN_THEORY
from abm.fitting.fit_record import ESTIMATED, FEED_UNKNOWN, HELD, LEVEL, NO_DISLIKES, TOO_WIDE, UNKNOWN
from abm.fitting.future import NEGLIGIBLE
from abm.fitting.parameters import KEYS
from abm.visualizations.words.prose import format_number, format_with_interval, join_words

MEANINGS = {
    "users.rate": "How far one exposure moves a user",
    "creators.rate": "How far one round's audience moves a creator",
    "users.like_sharpness": "How strongly a like depends on taste",
}
LIMITS = (
    "Where users choose what they rate, a log does not hold what they passed over. If their "
    "choices change with time, for instance from old favourites to new releases, that can look like drift.",
    "Drift that follows exposure need not be caused by it. Only an experiment on the feed can show that.",
    "The intervals allow for the theories that were compared, and for no other. A rate means something a "
    "little different under each.",
    "The feed in the fit's scenario imitates the logged one by taste and by likes alone. A study that goes "
    "on from the log says how well it resembles it.",
)
"""What holds for every fit."""
_WHY_UNKNOWN = {
    NO_DISLIKES: "it has no dislikes",
    FEED_UNKNOWN: "it has no dislikes, and what its users meet does not clearly follow a taste that moves. "
    "Users "
    "who stand still cannot then be told from a feed that does",
    TOO_WIDE: "it is explained about as well by a slow drift as by a fast one. That happens in a small "
    "log, and "
    "where a feed shows little but what users like",
}
VIEWS = {"throughout": "throughout", "at_first": "only at first", "never": "never"}
_MOSTLY_ONE_WAY, _FEW_KNOWN = 0.9, 0.5


def name_of(model: str) -> str:
    return "still tastes" if model == STILL_TASTES else model


def title(record: State) -> str:
    return f"Do tastes drift in {Path(record['log']['path']).name}?"


def scope(record: State) -> str:
    log = record["log"]
    visits = f" in {log['visits']:,} visits" if log.get("visits", log["rows"]) < log["rows"] else ""
    return (
        f"{log['rows']:,} rows{visits} of {log['users']:,} users and {log['creators']:,} creators or items, "
        f"over {log['span']:,} {log['unit'] or 'units of time'}. {log['like_share']:.0%} of the rows are "
        "likes."
    )


def headline(record: State) -> str:
    if not _estimated_rates(record) and _unknown(record):
        return "This log cannot show whether anybody drifts."
    if not record["drift_detected"]:
        return (
            "No drift can be detected."
            if record["shuffled"]
            else "Drift was not tested, since both rates were given."
        )
    moving = [
        f"{key.partition('.')[0]} move at a rate of {estimate_text(rate)}"
        for key, rate in _estimated_rates(record).items()
        if rate["low"] > 0
    ]
    return f"Drift is detected: {join_words(moving)}."


def evidence(record: State) -> list[str]:
    """Why the headline says what it does."""
    if not record["tastes_detected"]:
        return _no_tastes(record)
    shuffled = record["shuffled"]
    if not shuffled or not _estimated_rates(record):
        return _why_unknown(record)
    count = len(shuffled["gains"])
    rivals = sum(gain >= shuffled["gain"] for gain in shuffled["gains"])
    compared = (
        f"Drift explains the log at least as well in {rivals} of {count} shuffled orders as in the true one"
        if rivals
        else f"Drift explains the log better in its true order than in any of {count} shuffled ones"
    )
    sentences = [f"{compared} (p = {shuffled['p']:.2g})."]
    bounds = [
        f"the {key.partition('.')[0]}' rate is at most {format_number(rate['high'])}"
        for key, rate in _estimated_rates(record).items()
        if rate["low"] == 0 and rate["high"] < 1
    ]
    if bounds:
        sentences.append(
            f"With 95% confidence, {join_words(bounds)}. {'Either' if bounds[1:] else 'It'} may be 0."
        )
    if shuffled["p"] <= LEVEL and standing(record, record["theory"], STILL_TASTES) == "worse":
        sentences.append("But drift predicts the log's last part worse than still tastes do.")
    return sentences + _why_unknown(record)


def _no_tastes(record: State) -> list[str]:
    log = record["log"]
    what = "who meets what" if log.get("responses") == "none" else "who likes what"
    sentences = [
        f"The fit finds no tastes in this log: {what} is explained as well by each item's popularity and "
        "each user's leniency alone. So the log says nothing about how tastes move, and does not show that "
        "they stand still."
    ]
    if _MOSTLY_ONE_WAY < log["like_share"] < 1:
        sentences.append("A feed that shows users little but what they like has this effect.")
    return sentences


def _unknown(record: State) -> list[str]:
    """The rates that were to be estimated, and could not be."""
    return [key for key in KEYS[:2] if record["estimates"][key]["status"] == UNKNOWN]


def _why_unknown(record: State) -> list[str]:
    sentences = []
    for why, reason in _WHY_UNKNOWN.items():
        if keys := [key for key in KEYS if record["estimates"][key].get("why") == why]:
            sentences.append(f"The log cannot tell {join_words(keys)}, since {reason}.")
    return sentences


def standing(record: State, model: str, other: str) -> str:
    """Whether `model` predicts the future clearly "better" than `other`, clearly "worse", or "alike"."""
    difference = record["held_out"]["differences"][model][other]
    if difference["high"] < -NEGLIGIBLE:
        return "better"
    return "worse" if difference["low"] > NEGLIGIBLE else "alike"


def _estimated_rates(record: State) -> dict[str, State]:
    rates = {key: record["estimates"][key] for key in KEYS[:2]}
    return {key: rate for key, rate in rates.items() if rate["status"] == ESTIMATED}


def future(record: State) -> list[str]:
    """Which model predicts the held-out rows best, and from which the log cannot tell it apart."""
    losses = record["held_out"]["losses"]
    best, *rest = sorted(losses, key=losses.get)
    alike = [name for name in rest if standing(record, best, name) == "alike"]
    if len(alike) == len(rest):
        return ["No model predicts the held-out rows clearly better: this log cannot tell them apart."]
    if STILL_TASTES in (best, *alike):
        tied = [
            name for name in record["held_out"]["rates"] if standing(record, name, STILL_TASTES) == "alike"
        ]
        sentences = ["Still tastes predict the held-out rows about as well as any theory of drift."]
        if tied:
            sentences.append(f"This log cannot tell them apart from {join_words(tied)}.")
        return sentences
    beaten = join_words(name_of(name) for name in rest if name not in alike)
    sentences = [
        f"The held-out rows are predicted best by {name_of(best)}, which is clearly better than {beaten}."
    ]
    if alike:
        sentences.append(f"This log cannot tell it apart from {join_words(map(name_of, alike))}.")
    if best != POPULARITY and not record["drift_detected"]:
        sentences.append(
            "That alone is no sign of drift: what a user is shown also reveals a taste that never moves."
        )
    return sentences


def caveats(record: State) -> list[str]:
    """Reasons to doubt this fit. A study that goes on from it repeats them."""
    log, held_out, found = record["log"], record["held_out"], _against_popularity(record)
    if log["one_sitting_share"] > 0.5:
        found.append(
            f"{log['one_sitting_share']:.0%} of the log's users did everything in one sitting, so their "
            "times say little about how tastes move."
        )
    if held_out["known_user_share"] < _FEW_KNOWN:
        found.append(
            f"Only {held_out['known_user_share']:.0%} of the held-out rows are of users seen before, "
            "so the log's last part is a weak test of tastes."
        )
    if record["format"] == 1:
        found.append(
            "An earlier version made this fit. Its rates were wrong under a sharp feed, and under one that "
            "learns. Fit the log again."
        )
    elif (
        log["responses"] in ("likes", "scan")
        and not 1 - _MOSTLY_ONE_WAY < log["like_share"] < _MOSTLY_ONE_WAY
    ):
        found.append(
            f"{log['like_share']:.0%} of the log's rows are likes. So lopsided a log says little about "
            "tastes."
        )
    return found


def _against_popularity(record: State) -> list[str]:
    """A warning, unless the fit predicts the future clearly better than popularity does."""
    held_out, theory = record["held_out"], record["theory"]
    found = standing(record, theory, POPULARITY)
    if found == "better":
        return []
    own, popular = (f"{held_out['losses'][name]:.4f}" for name in (theory, POPULARITY))
    worse = held_out["differences"][theory][POPULARITY]["value"] > NEGLIGIBLE
    compared = (
        "predicts held-out likes worse than popularity does"
        if worse
        else "is not clearly better than popularity at predicting held-out likes"
    )
    doubt = ", though not clearly so" if worse and found == "alike" else ""
    return [
        f"The fit {compared}{doubt} (a loss of {own} against {popular}; lower is "
        "better). Do not take its tastes for those of the real users."
    ]


def study_caveats(record: State, vague_share: float) -> list[str]:
    """What a study that goes on from the fit must say. `vague_share` of the agents start from a guess."""
    found = caveats(record)
    if not record["tastes_detected"]:
        return [
            "The fit found no tastes in its log, so the starting vectors are random and its rates and like "
            "sharpness of 0 are not estimates. Only popularity and activity come from the log.",
            *found,
        ]
    after = len(_against_popularity(record))  # a report's opening has room for the first alone
    if unknown := _unknown(record):
        found.insert(
            after,
            f"The fit could not tell {join_words(unknown)}. Its scenario has 0 there, which is no estimate.",
        )
    elif record["shuffled"] and not record["drift_detected"]:
        found.insert(after, "The fit detected no drift in its log, so its rates may well be 0.")
    if vague_share:
        found.append(
            f"The log says little about the direction of {max(vague_share, 0.01):.0%} of the agents, so "
            "their starting vectors are partly random."
        )
    return found


def estimate_text(estimate: State) -> str:
    if estimate["status"] == ESTIMATED:
        return format_with_interval(estimate["value"], estimate["low"], estimate["high"])
    return f"{estimate['value']:g} (not estimated)" if estimate["status"] == HELD else "unknown"


def estimates_table(record: State) -> list[list[str]]:
    rows = [[key, MEANINGS[key], estimate_text(record["estimates"][key])] for key in KEYS]
    return [["key", "meaning", "estimate (95% interval)"], *rows]


def parts_table(record: State) -> list[list[str]]:
    """What each theory and view of the feed gives by itself, for the rates that the log can tell."""
    keys = list(_estimated_rates(record))
    rows = [
        [
            part["theory"],
            f"{record['theory_weights'][part['theory']]:.0%}",
            VIEWS[part["evidence"]],
            *(estimate_text(part[key] | {"status": ESTIMATED}) for key in keys),
        ]
        for part in record["parts"]
    ]
    return [["theory", "its weight", "the feed reveals tastes", *keys], *rows]


def attention_table(record: State) -> list[list[str]]:
    rows = [
        [
            str(place),
            format_with_interval(*each.values()) if each["low"] < each["high"] else "1, by definition",
        ]
        for place, each in enumerate(record["attention"], 1)
        if each
    ]
    return [["slot, from the top", "attention (95% interval)"], *rows]


def losses_table(record: State) -> list[list[str]]:
    held_out, rows = record["held_out"], [["model", "loss", "difference from still tastes (95% interval)"]]
    for name, loss in sorted(held_out["losses"].items(), key=lambda item: item[1]):
        difference = held_out["differences"][name].get(STILL_TASTES, {}).values()
        numbers = [format_number(each, signed=True, digits=4) for each in difference]
        rows.append([name_of(name), f"{loss:.4f}", "{} ({} to {})".format(*numbers) if numbers else ""])
    return rows


def basis(record: State) -> str:
    """Under which theory, and in how many dimensions, the estimates were made."""
    settings, theory = record["settings"], record["theory"]
    if settings["fit.theory"] or theory == OWN_THEORY:
        reason = "as you asked"
    elif theory != DEFAULT_THEORY:
        reason = "since it predicts clearly better than assimilation and still tastes"
    else:
        reason = "the default, since no theory predicts clearly better than both it and still tastes"
    chosen = "as you asked" if "dimensions" in settings else "chosen by the fit"
    if not record["tastes_detected"]:
        return f"Tastes were sought in {settings.get('dimensions', '2, 4 and 10')} dimensions."
    rivals = list(dict.fromkeys(part["theory"] for part in record.get("parts", ())))[1:]
    also = f" The intervals also allow for {join_words(rivals)}." if rivals else ""
    return f"The theory is {theory}, {reason}.{also} Tastes have {record['dimensions']} dimensions, {chosen}."
