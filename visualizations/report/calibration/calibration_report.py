"""A calibration's report: which sections it has, and its tables."""

from collections.abc import Iterator
from functools import partial

from abm.analysis.calibration.matching import IMPLAUSIBLE
from abm.arrays import State
from abm.visualizations.figures.calibration_figures import accepted_figure, pairs_figure, targets_figure
from abm.visualizations.report.calibration import calibration_findings as findings
from abm.visualizations.report.document import (
    Block,
    Document,
    Listing,
    Picture,
    Section,
    Table,
    Text,
    made_with,
    warnings_section,
)
from abm.visualizations.words.calibration_names import (
    estimate_words,
    quantity_name,
    range_words,
    simulated_words,
)
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.prose import capitalized, counted, format_share


def calibration_document(record: State) -> Document:
    allowed = findings.allowed_theories(record)
    targets = Picture(
        "targets",
        "The band is the target, give or take twice its error. A dot is the mean of fresh runs at the "
        "accepted settings, and its line holds 95% of their results. A hollow dot is for the closest "
        "settings, where none was accepted.",
        partial(targets_figure, record),
    )
    sections = [
        Section("answer", "The answer", list(_answer(record)), "opening"),
        Section("certainty", "How certain it is", [Text(_certainty(record))] if allowed else [], "opening"),
        warnings_section(findings.caveats(record)),
        Section("setup", "What was calibrated", list(_setup(record)), "beside"),
        Section("targets", "The targets", [_targets(record), targets], "printed"),
        Section("theories", "Theory by theory", _theories(record), "printed"),
        Section("predictions", "Predictions", _predictions(record), "printed"),
        Section("accepted", "The accepted settings", list(_accepted(record))),
        Section("method", "Method", [Text(_method(record))]),
        Section("repeat", "Files, and how to repeat it", list(_how_to_repeat(record))),
    ]
    return Document(record["name"], sections, list(record["checksums"]))


def _answer(record: State) -> Iterator[Text]:
    yield Text(findings.headline(record), "headline")
    yield from (Text(text, "headline") for text in findings.favour(record))
    for text in (*findings.estimates(record), *findings.trade_offs(record), *findings.unmet(record)):
        yield Text(text, "item")


def _certainty(record: State) -> str:
    sentences = [
        "Brackets give 95% intervals, for the targets' errors and for chance in the simulation.",
        "They take the model to be right, and all values within a range to be equally likely beforehand.",
        "A model that meets its targets may still predict other figures badly.",
    ]
    if len(findings.allowed_theories(record)) > 1:
        sentences.append(
            "The estimates above pool the theories by their weights. A weight grows with the share of the "
            "ranges that meets the targets, so other ranges give other weights."
        )
    return " ".join(sentences)


def _setup(record: State) -> Iterator[Block]:
    theories = len(record["theories"])
    under = f", under each of {theories} theories of behaviour" if theories > 1 else ""
    yield Text(
        f"{counted(len(record['ranges']), 'key')} to {counted(len(record['targets']), 'target')}{under}."
    )
    for key, given in record["ranges"].items():
        yield Text(f"{range_words(given)}.", "item", f"{key}:")


def _targets(record: State) -> Table:
    rows = [
        [
            *_row_labels(record, target, theory, is_first=place == 0),
            value_words(target["value"]) + (f" ± {value_words(target['error'])}" if target["error"] else ""),
            simulated_words(theory["targets"][number]),
            theory["targets"][number]["verdict"],
        ]
        for number, target in enumerate(record["targets"])
        for place, theory in enumerate(record["theories"])
    ]
    note = (
        "The simulated values are from fresh runs at the accepted settings or, without any, at the closest."
    )
    return Table(["target", *_theory_heading(record), "published", "simulated", "verdict"], rows, note=note)


def _theories(record: State) -> list[Table]:
    if len(record["theories"]) < 2:
        return []
    rows = [
        [each["name"], format_share(each["weight"]), *map(estimate_words, each["estimates"].values())]
        for each in findings.allowed_theories(record)
    ]
    rows += [
        [each["name"], "ruled out", *["" for _ in record["ranges"]]]
        for each in record["theories"]
        if not each["allowed"]
    ]
    return [Table(["theory", "weight", *record["ranges"]], rows)]


def _row_labels(record: State, quantity: State, theory: State, *, is_first: bool) -> list[str]:
    name = capitalized(quantity_name(record, quantity)) if is_first else ""
    return [name, theory["name"]] if theory["name"] else [name]


def _theory_heading(record: State) -> list[str]:
    return ["theory"] if record["theories"][0]["name"] else []


def _predictions(record: State) -> list[Table]:
    rows = [
        [
            *_row_labels(record, quantity, theory, is_first=place == 0),
            simulated_words(theory["predictions"][number]),
        ]
        for number, quantity in enumerate(record["predictions"])
        for place, theory in enumerate(findings.allowed_theories(record))
    ]
    note = "An interval covers the doubt about the settings, and chance in a figure of that many runs."
    return [Table(["figure", *_theory_heading(record), "predicted"], rows, note=note)] if rows else []


def _accepted(record: State) -> Iterator[Picture]:
    allowed = findings.allowed_theories(record)
    if allowed:
        yield Picture(
            "accepted",
            "Where each key's accepted values lie within its whole range. A flat line means that the targets "
            "say nothing about that key.",
            partial(accepted_figure, record),
        )
    if allowed and sum("choices" not in given for given in record["ranges"].values()) > 1:
        under = f" under {allowed[0]['name']}" if allowed[0]["name"] else ""
        yield Picture(
            "pairs",
            f"Each dot is an accepted setting{under}, for the pairs of keys that depend most on each other. "
            "Along a ridge, one key makes up for the other.",
            partial(pairs_figure, record, allowed[0]),
        )


def _method(record: State) -> str:
    return (
        f"The method is history matching, in {counted(record['waves'], 'wave')} of {record['samples']:,} "
        "settings with two runs each. The first wave fills the ranges evenly. After each wave, a Gaussian "
        "process is fitted to each target as its emulator, and the next wave is drawn from where the "
        "emulators come close to the targets. The likelihood is normal. Its variance adds up the target's "
        "error, the chance in the mean of the target's runs, and the emulator's error, and it allows for "
        "correlation between the targets' chances. The accepted settings are drawn from it by sequential "
        "Monte Carlo, which also gives each theory's evidence. The targets count as met if some accepted "
        f"setting is within {IMPLAUSIBLE:g} standard deviations of each and of all together, and fresh runs "
        f"of {record['fresh']:,} accepted settings bear that out."
    )


def _how_to_repeat(record: State) -> Iterator[Block]:
    files = "calibration.json has all the numbers, and targets.csv those of the targets."
    if record["central"]:
        files += (
            " accepted.csv has the accepted settings. scenario.toml is a study whose runs draw from them: "
            "add arms to it, and run “abm run scenario.toml”."
        )
    yield Text(files)
    again = (
        "To repeat the calibration, save these settings as calibration.toml, and run “abm calibrate "
        "calibration.toml”."
    )
    if "fingerprint = " in record["scenario"]:
        again += (
            " It uses Python code of its own, which no file contains, so pass that code to "
            'abm.Calibration.load("calibration.toml", code=[…]) instead.'
        )
    yield Text(again)
    yield Listing("calibration.toml", record["scenario"], folded=True)
    yield from made_with(record["versions"])
