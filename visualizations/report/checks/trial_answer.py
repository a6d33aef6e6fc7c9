"""Whether a trial would mislead, by how much, and how many users it needs. Its numbers are in trial.csv."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from abm.analysis.checks.trials import CLOSE, MISLEADS, TOLERATED, UNCLEAR, UNKNOWN, Trial, Trials
from abm.analysis.checks.within_a_trial import WANTED_POWER
from abm.visualizations.report.document import Text
from abm.visualizations.words.prose import format_number, format_share, join_words, quoted, sentence
from abm.visualizations.words.trial_names import case_of, difference_words, outcome_words

_MOST_HEADLINES = 3


def trial_answer(trials: Trials) -> list[Text]:
    """The leading outcome in each trial, then the other outcomes and the designs."""
    lead, *others = trials.outcomes
    texts = []
    for number, cases in enumerate(_by_arm(trials, lead).values()):
        is_headline = number < _MOST_HEADLINES
        texts.append(Text(_verdict(trials, cases), "headline" if is_headline else "item"))
        if is_headline:
            texts.append(Text(" ".join(filter(None, [_sizes(cases), _power(cases)]))))
    for outcome in others:
        texts.append(Text(_in_brief(trials, outcome), "item"))
    texts += (Text(text, "item") for text in _least_bias(trials, lead))
    return [text for text in texts if text.text]


def users_words(count: float) -> str:
    """To two digits, which is all that such a number is good for."""
    if not math.isfinite(count):
        return "n/a" if math.isnan(count) else "∞"
    return f"{float(f'{count:.2g}'):,.0f}" if count < 1e9 else "over a billion"


def _by_arm(trials: Trials, outcome: str) -> dict[str, list[Trial]]:
    """Each list has a case for each theory and point."""
    found = defaultdict(list)
    for trial in trials.all:
        if trial.outcome == outcome:
            found[trials.data.cells.arm(trial.cell)].append(trial)
    return found


def _verdict(trials: Trials, cases: Sequence[Trial]) -> str:
    subject = f"A trial on {trials.data.cells.arm(cases[0].cell)}"
    about = outcome_words(trials.data, cases[0].outcome)
    counts = Counter(each.verdict for each in cases)
    if counts[UNKNOWN] == len(cases):
        return f"{subject} cannot be judged: that takes two runs or more with values of {about}."
    if counts[CLOSE] == len(cases):
        text = f"{subject} would come within {TOLERATED:.0%} of what a launch does to {about}"
        return f"{text}{_how_often(trials, cases, len(cases))}."
    if not counts[MISLEADS]:
        return f"{subject} does not clearly mislead about {about}{_how_often(trials, cases, 0)}."
    misleading = [each for each in cases if each.verdict == MISLEADS]
    text = f"{subject} would mislead about {about}{_how_often(trials, cases, len(misleading))}"
    if len(cases) == 1:
        return f"{text}: it {_fault(cases[0])}."
    ways = defaultdict(list)
    for each in misleading:
        ways[_fault(each, with_size=False)].append(case_of(trials.data, each.cell))
    listed = [f"{way} ({join_words(where, most=7)})" for way, where in ways.items()]
    return f"{text}: it {' or '.join(listed if len(ways) > 1 or len(misleading) < len(cases) else ways)}."


def _how_often(trials: Trials, cases: Sequence[Trial], count: int) -> str:
    if len(cases) == 1:
        return ""
    some = {0: "any", len(cases): "each"}.get(count, count)
    word, noun = ("in", "cases") if trials.data.cells.keys else ("under", "theories")
    return f" {word} {some} of the {len(cases)} {noun}"


def _fault(trial: Trial, *, with_size: bool = True) -> str:
    estimate, launch, bias = (trial.quantities[name] for name in ("estimate", "launch", "bias"))
    if not launch.clear:
        return "shows an effect that the launch does not clearly have" if estimate.clear else "is biased"
    if estimate.clear and estimate.value * launch.value < 0:
        return "gets the direction wrong"
    if bias.value * launch.value < 0 and not estimate.clear:
        return "misses the effect"
    size = f" by {format_share(abs(bias.value / launch.value))}" if with_size else ""
    return f"{'overstates' if bias.value * launch.value > 0 else 'understates'} the effect{size}"


def _sizes(cases: Sequence[Trial]) -> str:
    cases = [each for each in cases if each.quantities["bias"].runs]
    if not cases:
        return ""
    estimate, launch, bias = (
        difference_words(cases[0].quantities[name])
        if len(cases) == 1
        else _span(
            format_number(x, signed=True) for x in sorted(each.quantities[name].value for each in cases)
        )
        for name in ("estimate", "launch", "bias")
    )
    return f"It would report {estimate}, where a launch gives {launch}. Its bias is {bias}."


def _power(cases: Sequence[Trial]) -> str:
    cases = [each for each in cases if each.quantities["power"].runs > 1]
    if not cases:
        return ""
    powers = _span(map(format_share, sorted(each.quantities["power"].value for each in cases)))
    enrolled = _span(f"{count:,.0f}" for count in sorted(each.typical.enrolled for each in cases))
    text = f"With {enrolled} users in all, its own test is significant in {powers} of runs."
    clear = [each for each in cases if each.quantities["estimate"].clear]
    if not clear:
        return (
            f"{text} What it reports is not clearly different from 0, so no number of users is known to do."
        )
    needed = _span(map(users_words, sorted(each.quantities["users_needed"].value for each in clear)))
    where = "" if len(clear) == len(cases) else f", in the {len(clear)} of {len(cases)} with a clear estimate"
    return f"{text} For a power of {WANTED_POWER:.0%} it needs about {needed} users in all{where}."


def _span(ordered: Iterable[str]) -> str:
    first, *others = ordered
    return f"{first} to {others[-1]}" if others and others[-1] != first else first


def _in_brief(trials: Trials, outcome: str) -> str:
    by_arm = _by_arm(trials, outcome)
    about = f"about {outcome_words(trials.data, outcome)}, "
    verdicts = {each.verdict for cases in by_arm.values() for each in cases}
    if verdicts == {UNKNOWN}:
        return sentence(f"{about}no trial can be judged")
    misleading = [
        f"on {arm}{_how_often(trials, cases, count)}"
        for arm, cases in by_arm.items()
        if (count := sum(each.verdict == MISLEADS for each in cases))
    ]
    if misleading:
        return sentence(f"{about}a trial would mislead {join_words(misleading)}")
    return sentence(f"{about}no trial {'clearly misleads' if UNCLEAR in verdicts else 'misleads'}")


def _least_bias(trials: Trials, outcome: str) -> Iterator[str]:
    """For each share, if several designs treat about that share."""
    rivals: dict[float, dict[int, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials.all:
        if trial.outcome == outcome and trial.verdict != UNKNOWN and not trial.misses_its_share:
            rivals[trial.share][trials.data.cells.controls[trial.cell]].append(trial)
    comparisons = sum(math.comb(len(each), 2) for cases in rivals.values() for each in cases.values())
    for share, cases in rivals.items():
        where = defaultdict(list)
        for designs in (each for each in cases.values() if len(each) > 1):
            best, *others = sorted(designs, key=lambda each: abs(each.quantities["bias"].value))
            tied = [each.design for each in others if not trials.has_less_bias(best, each, comparisons)]
            doubt = f", but not clearly less than {join_words(tied, 'or')}" if tied else ""
            where[f"randomizing {best.design} has the least bias{doubt}"].append(
                case_of(trials.data, best.cell)
            )
        for claim, names in where.items():
            cases_named = f" ({join_words(names)})" if names[0] else ""
            yield f"With {100 * share:g}% treated, {claim}{cases_named}."


def trial_caveats(trials: Trials) -> Iterator[str]:
    data = trials.data
    for arm, cases in _by_arm(trials, trials.outcomes[0]).items():
        if cases[0].misses_its_share:
            yield (
                f"The trial on {arm} treats {100 * cases[0].treated_share:.2g}% of the users, since it draws "
                f"whole {cases[0].design}, and at least one. Its figures are for that share, so it is not "
                "compared with other designs."
            )
    for outcome in trials.outcomes:
        shares = [x.typical.lacking / x.typical.enrolled for x in trials.all if x.outcome == outcome]
        if lacking := [share for share in shares if share > 0]:
            yield (
                f"Some users ({format_share(max(lacking))} at most) have no value of {quoted(outcome)}, as "
                "when they have left or were shown nothing. The means leave them out."
            )
    if any(each.quantities["bias"].runs < data.manifest["replicates"] for each in trials.all):
        yield "Some runs give no estimate, and are left out. trial.csv has the number of runs in each row."
