"""The answer to a study's question: what happens to its leading measure."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from abm.analysis import contrasts
from abm.analysis.comparisons import UNKNOWN, Comparison
from abm.analysis.findings import Tally
from abm.visualizations.report.document import Text
from abm.visualizations.report.statements import DIRECTIONS, Statements, estimate
from abm.visualizations.words.prose import counted, format_number, join_words, sentence

MOST_CLAIMS = 5
"""So many tallies are spelled out. The table of the report has the others."""
_ENOUGH_REPLICATES = 20


def answer(say: Statements) -> list[Text]:
    """The headlines, then the sizes behind them, and what the measure means."""
    findings, lead = say.findings, say.findings.lead
    tallies = findings.tallies(findings.main_kind, lead, findings.summary_shown(lead))
    if all(row.direction == UNKNOWN for tally in tallies for row in tally.rows):
        texts = list(_without_a_verdict(say, tallies))
    else:
        texts = [*_verdicts(say, tallies), *_same_people(say), *_further(say, tallies[0].first.summary)]
    texts += _early_ends(say)
    texts.sort(key=lambda text: text.style != "headline")
    definition = say.names.measures.definition(lead)
    return [*texts, Text(definition, "quiet")] if definition else texts


def _headline(text: Text) -> Text:
    return replace(text, style="headline")


def _short(say: Statements) -> str:
    """The leading measure, once a headline has named it."""
    lead = say.findings.lead
    name = say.names.measures.phrase(lead)
    return "the gap" if name.startswith("the gap ") else name


def _alike_together(tallies: list[Tally]) -> list[Tally]:
    """Arms with one comparison each share a sentence if they go the same way against the same control."""
    together: dict[object, tuple[Comparison, ...]] = defaultdict(tuple)
    for place, tally in enumerate(tallies):
        row = tally.first
        is_alone = len(tally.rows) == 1 and row.kind != contrasts.COURSE
        together[(row.control, row.direction, row.key) if is_alone else place] += tally.rows
    return [Tally(rows) for rows in together.values()]


def _verdicts(say: Statements, tallies: list[Tally]) -> Iterator[Text]:
    findings, lead, summary = say.findings, say.findings.lead, tallies[0].first.summary
    name, usual = say.names.measures.phrase(lead), say.data.columns.summary(lead)
    opening = "" if summary == usual else f"{say.names.when(lead, summary)}, "
    tallies = _alike_together(tallies)
    for key in findings.idle_keys:
        text = f"every value of {say.names.key(key)} gives exactly the same runs, so its sweep shows nothing"
        yield Text(sentence(text), "headline")
    for tally in findings.tallies(contrasts.GAP, lead, summary)[:MOST_CLAIMS]:
        yield _headline(say.claim(tally, name, opening))
    spans = [each for each in findings.tallies(contrasts.SPAN, lead, summary) if each.clear]
    for tally in spans[:MOST_CLAIMS]:
        along = f"along {say.names.symbol(tally.first.key)}, " if len(say.cells.keys) > 1 else ""
        yield _headline(say.claim(tally, name, opening))
        yield say.sizes(tally, _short(say), along)
    if not spans:
        yield from (_headline(say.claim(tally, name, opening)) for tally in tallies[:MOST_CLAIMS])
        rows = tuple(row for tally in tallies for row in tally.rows)
        yield say.sizes(Tally(rows), _short(say))
    elif len(tallies[0].rows) > len(spans[0].rows):
        yield say.claim(tallies[0], "it")
    if len(tallies) > MOST_CLAIMS:
        yield _the_rest(tallies[MOST_CLAIMS:])
    if summary != usual:
        unclear = findings.rows(findings.main_kind, lead, usual)
        text = sentence(f"{say.names.when(lead, usual)} there is no clear change")
        yield Text(text, "headline", rows=unclear)
    elif usual == "final":
        yield from _only_on_average(say, tallies[:MOST_CLAIMS])


def _the_rest(tallies: list[Tally]) -> Text:
    rows = [row for tally in tallies for row in tally.rows]
    counts = Tally(tuple(rows)).counts.most_common()
    listed = join_words(f"{DIRECTIONS[direction].adjective} in {count:,}" for direction, count in counts)
    return Text(f"The {counted(len(rows), 'other comparison')}, in the table below: {listed}.", rows=rows)


def _only_on_average(say: Statements, told: list[Tally]) -> Iterator[Text]:
    """A change that is gone at the end, as after a delay, can still show in the mean."""
    at_the_end = {row.cell for tally in told for row in tally.rows if not row.clear}
    for tally in _alike_together(say.findings.tallies(contrasts.EFFECT, say.findings.lead, "time_mean")):
        if any(row.cell in at_the_end for row in tally.clear):
            yield say.claim(tally, "it", f"{say.when(tally.first)}, ")


def _same_people(say: Statements) -> Iterator[Text]:
    """A measure can move merely because some people have left."""
    findings, lead = say.findings, say.findings.lead
    for side in findings.sides_that_differ:
        rows = findings.rows(contrasts.HEADCOUNT, f"{side[:-1]}_count", "final")
        row = max(rows, key=lambda each: abs(each.effect))
        first, second = say.sides(row)
        counts = f"{row.before:,.1f} {first} and {row.after:,.1f} {second}"
        if len(rows) > 1:
            counts += f", where the numbers differ most ({say.names.full_label(row.cell)})"
        text = f"The versions do not keep the same {side}: {say.when(row)} there are on average {counts}."
        yield Text(text, "headline" if side == findings.side_of_lead else "plain", rows=[row])
    same = findings.tallies(contrasts.SAME_PEOPLE, lead, say.data.columns.summary(lead))
    if same:
        among = f"among the {findings.side_of_lead} who stay in both versions, "
        for tally in _alike_together(same)[:MOST_CLAIMS]:
            yield _headline(say.claim(tally, _short(say), among))
        yield say.sizes(Tally(tuple(row for tally in same for row in tally.rows)), _short(say), among)
    elif findings.sides_that_differ and findings.side_of_lead:
        yield Text(f"They do keep the same {findings.side_of_lead}, among whom {_short(say)} is measured.")
    elif findings.sides_that_differ:
        yield Text("So a difference may come from who is there, and not from a change in anybody.")


def _further(say: Statements, summary: str) -> Iterator[Text]:
    """What keeps the headline from being misread: the shape of a sweep, and the course of the runs."""
    findings, lead = say.findings, say.findings.lead
    for tally in findings.tallies(contrasts.INTERACTION, lead, summary)[:2]:
        yield _headline(say.claim(tally, "it"))
        yield say.sizes(tally, "the effect")
    for tally in findings.tallies(contrasts.EFFECT_SPAN, lead, summary)[:2]:
        if tally.clear:
            yield say.claim(tally, "it")
    for tally in findings.tallies(contrasts.STEP, lead, summary):
        yield from _turn(say, tally)
    courses = Tally(tuple(findings.rows(contrasts.COURSE, lead, "final")))
    if findings.main_kind != contrasts.COURSE and len(courses.counts) == 1 and courses.clear:
        verb = DIRECTIONS[courses.first.direction].goes
        yield Text(f"Over the run, {_short(say)} {verb} in every version.", rows=courses.rows)


def _turn(say: Statements, steps: Tally) -> Iterator[Text]:
    """The largest clear step against the way in which a measure goes from one end of a sweep to the other."""
    row, theory = steps.first, say.cells.theory
    spans = [
        each for each in say.findings.rows(contrasts.SPAN, row.measure, row.summary) if each.key == row.key
    ]
    overall = {theory(each.cell): each.effect for each in spans}
    turns = [each for each in steps.clear if each.effect * overall[theory(each.cell)] < 0]
    if turns:
        turn = max(turns, key=lambda each: abs(each.effect))
        first, second = (side.removeprefix("at ") for side in say.sides(turn))
        under = f" under {theory(turn.cell)}" if len(overall) > 1 else ""
        text = f"from {first} to {second}{under} it {DIRECTIONS[turn.direction].goes}, by {estimate(turn)}"
        yield Text(f"The trend is not steady: {text}.", rows=[turn])


def _without_a_verdict(say: Statements, tallies: list[Tally]) -> Iterator[Text]:
    """One pair of runs has no interval, so it is only described."""
    name = say.names.measures.phrase(say.findings.lead)
    rows = [row for tally in tallies for row in tally.known]
    is_single = say.data.manifest["replicates"] == 1
    if not rows:
        yield from _levels(say, name)
    elif say.findings.main_kind == contrasts.COURSE:
        yield Text("This is one run, and another may go otherwise.", "headline", rows=rows)
    elif is_single:
        yield Text("One run of each version cannot show an effect.", "headline", rows=rows)
    else:
        yield Text(
            f"Only one pair of runs has values of {name}, which cannot show an effect.", "headline", rows=rows
        )
    if len(rows) <= MOST_CLAIMS:
        for row in rows:
            yield _description(say, row, rows, name)
    if is_single:
        yield Text(f"For an answer, run it again with --set replicates={_ENOUGH_REPLICATES}.")


def _description(say: Statements, row: Comparison, rows: list[Comparison], name: str) -> Text:
    first, second = say.sides(row)
    levels = f"{say.level(row, row.before)} {first} and {say.level(row, row.after)} {second}"
    when = "" if row.kind == contrasts.COURSE else f" {say.when(row)}"
    where = f" ({say.names.full_label(row.cell)})" if len(rows) > 1 else ""
    return Text(f"In this run{where}, {name}{when} is {levels}.", rows=[row])


def _levels(say: Statements, name: str) -> Iterator[Text]:
    """Where there is no difference to give: no pair has both values, or a count has no value at the start."""
    data, lead = say.data, say.findings.lead
    summary = data.columns.summary(lead)
    means = data.means[(data.means["measure"] == lead) & (data.means["summary"] == summary)].dropna(
        subset="mean"
    )
    when = say.names.when(lead, summary)
    if data.cells.controls or means.empty:
        yield Text(sentence(f"{name} cannot be compared: no pair of runs has both values {when}"), "headline")
        return
    levels = [format_number(mean) for mean in means["mean"]]
    if len(levels) > 1:
        levels = [
            f"{text} ({say.names.full_label(n)})" for text, n in zip(levels, means["cell"], strict=True)
        ]
    yield Text(sentence(f"{name} {when} is {join_words(levels)}"), "headline")


def _early_ends(say: Statements) -> Iterator[Text]:
    ended = say.data.unplayed.loc[lambda left: left > 0]
    if len(ended):
        cells = list(dict.fromkeys(ended.index.get_level_values("cell")))
        where = join_words(map(say.names.full_label, cells), most=4)
        text = f"{len(ended):,} of the {counted(len(say.data.unplayed), 'run')} ended early"
        if len(say.cells) > 1:
            text += f" ({where})"
        yield Text(f"{text}. A value that such a run did not reach is left out, with its pair.", "headline")
