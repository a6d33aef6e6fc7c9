"""The sections that a trial's report has in place of a plain study's answer."""

from collections.abc import Iterator
from functools import partial

from abm.analysis.checks.trials import Quantity, Trial, Trials
from abm.visualizations.figures.checks.trial_figure import MOST_PANELS, trial_figure
from abm.visualizations.report.certainty import OF_A_MODEL, theories_in_evidence, what_intervals_cover
from abm.visualizations.report.checks.trial_answer import trial_answer, users_words
from abm.visualizations.report.document import Picture, Place, Section, Table, Text
from abm.visualizations.words.names import Names
from abm.visualizations.words.prose import capitalized, counted, format_share
from abm.visualizations.words.trial_names import case_of, difference_words, outcome_words

_MOST_PRINTED = 9
_COMPARED = ("estimate", "launch", "bias")
_MEANINGS = (
    "The estimate is the treated minus the untreated, and the launch is everybody treated minus nobody. The "
    "power is how often the trial's own test is significant."
)
_PARTS = "These compare the treated, and the untreated, with themselves in a run where nobody is treated."


def trial_opening(trials: Trials) -> list[Section]:
    data = trials.data
    replicates = data.manifest["replicates"]
    sentences = [
        f"Each trial, the launch and the untouched platform have {counted(replicates, 'paired run')}."
    ]
    if replicates == 1:
        sentences.append("For an answer, run it again with --set replicates=20.")
    else:
        sentences.append(what_intervals_cover(data))
        sentences.append("A bias counts only if it is clear after allowing for the number of comparisons.")
        sentences.append("Where none is clear, more runs may show one.")
    sentences.append(f"The outcomes are taken {Names(data).when('', 'final')}.")
    return [
        Section("answer", "The answer", trial_answer(trials), "opening"),
        Section(
            "certainty",
            "How certain it is",
            [Text(" ".join([*sentences, *theories_in_evidence(data), OF_A_MODEL]))],
            "opening",
        ),
    ]


def trial_picture(trials: Trials) -> Picture:
    panels = len(trials.all) // len(trials.data.manifest["trial"]["arms"])
    caption = "What each trial would report, with its 95% interval. The band is that of the launch."
    if panels > MOST_PANELS:
        caption += f" {MOST_PANELS} of the {panels:,} panels are drawn."
    return Picture("trial", caption, partial(trial_figure, trials))


def trial_tables(trials: Trials) -> list[Section]:
    lead, *others = (_table(trials, outcome) for outcome in trials.outcomes)
    place: Place = "printed" if len(lead.rows) <= _MOST_PRINTED else "body"
    return [
        Section("comparisons", "The answer in full", [lead, Text(_MEANINGS, "quiet")], place),
        Section("spillover", "Direct effects and spillover", [_spillover(trials), Text(_PARTS, "quiet")]),
        Section("numbers", "The other outcomes", others),
        Section("groups", "Group by group", list(_by_group(trials))),
    ]


def _table(trials: Trials, outcome: str) -> Table:
    rows = [_row(trials, each) for each in trials.all if each.outcome == outcome]
    headings = ["trial on", *_COMPARED, "power", "users needed"]
    return Table(headings, rows, capitalized(outcome_words(trials.data, outcome)))


def _row(trials: Trials, trial: Trial) -> list[str]:
    power, needed = trial.quantities["power"], trial.quantities["users_needed"]
    return [
        _label(trials, trial.cell),
        *(difference_words(trial.quantities[name]) for name in _COMPARED),
        format_share(power.value) if power.runs else "n/a",
        users_words(needed.value) if trial.quantities["estimate"].clear else "unknown",
    ]


def _spillover(trials: Trials) -> Table:
    lead = trials.outcomes[0]
    rows = [
        [_label(trials, each.cell), *(difference_words(each.quantities[x]) for x in ("direct", "spillover"))]
        for each in trials.all
        if each.outcome == lead
    ]
    return Table(["trial on", "direct", "spillover"], rows, capitalized(outcome_words(trials.data, lead)))


def _label(trials: Trials, cell: int) -> str:
    return ", ".join(filter(None, [trials.data.cells.arm(cell), case_of(trials.data, cell)]))


def _by_group(trials: Trials) -> Iterator[Table]:
    table = trials.table
    table = table[
        (table["group"] != "") & (table["outcome"] == trials.outcomes[0]) & table["quantity"].isin(_COMPARED)
    ]
    rows = []
    for _, own in table.groupby(["cell", "group"], sort=False):
        found = [Quantity(*each) for each in own[list(Quantity._fields)].itertuples(index=False)]
        names = _label(trials, own["cell"].iloc[0]), own["group"].iloc[0]
        rows.append([*names, *map(difference_words, found), f"{found[0].runs:,}"])
    if rows:
        title = capitalized(outcome_words(trials.data, trials.outcomes[0]))
        note = (
            "A run counts if the group has treated and untreated users. trial_by_group.csv has every outcome."
        )
        yield Table(["trial on", "group", *_COMPARED, "runs"], rows, title, note)
