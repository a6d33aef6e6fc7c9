"""A fit's report: which sections it has. Its numbers are those of fit.json."""

from collections.abc import Iterator
from functools import partial

from abm.arrays import State
from abm.fitting.comparison import POPULARITY, STILL_TASTES
from abm.settings.theories import DESCRIPTIONS
from abm.settings.wording import describe_changes
from abm.visualizations.figures.fit_figures import future_figure, shuffled_figure
from abm.visualizations.report import fit_findings as findings
from abm.visualizations.report.document import (
    Block,
    Document,
    Picture,
    Section,
    Table,
    Text,
    made_with,
    warnings_section,
)

_MODELS = {
    POPULARITY: "Each item's popularity, which may change, and each user's leniency. No tastes.",
    STILL_TASTES: "The same, with tastes that never move.",
}


def fit_document(record: State) -> Document:
    answer = [Text(findings.headline(record), "headline")]
    answer += [Text(" ".join(each)) for each in (findings.evidence(record), findings.future(record)) if each]
    headings, *estimates = findings.estimates_table(record)
    log = [Text(f"{findings.scope(record)} Brackets give 95% intervals."), *map(Text, record["notes"])]
    sections = [
        Section("answer", "The answer", answer, "opening"),
        Section(
            "estimates", "The estimates", [Table(headings, estimates, note=findings.basis(record))], "opening"
        ),
        warnings_section(findings.caveats(record)),
        Section("setup", "The log", log, "beside"),
        Section("parts", "Why the intervals are as wide as they are", list(_parts(record))),
        Section("attention", "Attention", list(_attention(record))),
        Section("future", "Does it predict the future?", list(_future(record)), "printed"),
        Section("models", "The models", list(_models(record))),
        Section("order", "Does the order matter?", list(_order(record))),
        Section(
            "limits", "What a fit does not show", [Text(each, "item") for each in findings.LIMITS], "printed"
        ),
        Section("method", "Method, and how to go on", list(_method(record))),
    ]
    given = [value for value in record["settings"].values() if isinstance(value, str)]
    return Document(findings.title(record), sections, [record["log"]["path"], *given])


def _parts(record: State) -> Iterator[Block]:
    if not record.get("parts"):
        return
    headings, *rows = findings.parts_table(record)
    if len(rows) > 1 and headings[-1] in findings.MEANINGS:
        yield Text(
            "The intervals allow for each of these. A theory's weight is the chance that it would predict "
            "best for other users like these. A feed that knows each taste as it changes reveals it "
            "throughout. One that learns from the log reveals only what it knew at first."
        )
        yield Table(headings, rows)


def _attention(record: State) -> Iterator[Block]:
    if record.get("attention"):
        is_counted = record["log"]["responses"] == "scan"
        yield Text(
            "This is the share of each slot's impressions that were consumed."
            if is_counted
            else "This is the attention that each slot gets, as a share of the top slot's."
        )
        headings, *rows = findings.attention_table(record)
        yield Table(headings, rows)


def _future(record: State) -> Iterator[Block]:
    yield Text(
        f"Each model was fitted without the last {record['held_out']['rows']:,} rows, and then predicted "
        "what users did in them. The loss is the mean of −ln(the chance given to what happened). Lower is "
        "better, and on likes a coin toss scores 0.693."
    )
    headings, *rows = findings.losses_table(record)
    yield Table(headings, rows)
    if record["tastes_detected"]:
        caption = "Where a theory's line crosses 0, the log cannot tell it from still tastes."
        yield Picture("future", caption, partial(future_figure, record))


def _models(record: State) -> Iterator[Text]:
    own = f"Your own rule: {describe_changes(record['theory_keys'])}."
    for name in record["held_out"]["losses"]:
        yield Text((_MODELS | DESCRIPTIONS).get(name, own), "item", f"{findings.name_of(name)}:")
    for name in record["held_out"]["not_fitted"]:
        yield Text("Not fitted: its moves depend on the feed, which no log contains.", "item", f"{name}:")


def _order(record: State) -> Iterator[Picture]:
    if record["shuffled"]:
        caption = (
            f"The log was replayed with its rounds in {len(record['shuffled']['gains'])} shuffled "
            "orders. Real drift should help most in the true order. It counts as detected if it does (p ≤ "
            "0.05), if a rate's interval lies above 0, and if it does not predict the future clearly worse "
            "than still tastes."
        )
        yield Picture("shuffled", caption, partial(shuffled_figure, record))


def _method(record: State) -> Iterator[Text]:
    log, settings = record["log"], record["settings"]
    if record.get("parts"):
        yield Text(
            "The fit replays what was consumed through the drift rule. It draws the starting tastes and "
            "the rates many times, in proportion to how well they explain what users did and what they "
            "were shown. The spread of those draws gives the intervals."
        )
    yield Text(
        f"In this report's folder, “abm run scenario.toml” goes on from the log's end ({log['end']}). "
        "fit.json has every number, and agents.csv each agent's vectors."
    )
    given = describe_changes({key: value for key, value in settings.items() if value is not None})
    yield Text(f"Settings: {given}.", "quiet")
    yield from made_with([record["versions"]])
    yield Text(f"{log['path']} has SHA-256 {log['sha256']}.", "quiet")
