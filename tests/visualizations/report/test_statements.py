"""Over random studies, every number, count and direction that a report states is that of its files."""

import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from abm.analysis.tables import write_tables
from abm.visualizations.report.document import Table
from abm.visualizations.report.study_report import study_document
from abm.visualizations.report.study_tables import MOST_ROWS
from tests.visualizations.report.studies import run, texts

GROUPS = {"left": {"direction": [-1]}, "right": {"direction": [1], "share": 0.3}}
CHANGES = [
    {"set": {"policy.top_k": 1}},
    {"set": {"seed": 1}},
    {"set": {"policy.slate": 3}},
    {"set": {"users.frustration": 0.1}},
    {"set": {"creators.leave_rate": 0.09}},
    {"interventions": [{"at": 5, "until": 15, "set": {"policy.top_k": 2}}]},
    {"interventions": [{"at": 8, "who": 0.5, "set": {"creators.banned": True}}]},
]
TWO_CONTROLS = {
    "a": {"set": {}},
    "a-top": {"set": {"policy.top_k": 2}},
    "b": {"set": {"users.activity": 0.3}, "control": "b"},
    "b-top": {"set": {"users.activity": 0.3, "policy.top_k": 2}, "control": "b"},
}
ARMS = st.one_of(
    st.lists(st.sampled_from(CHANGES), max_size=3).map(
        lambda changes: {"control": [], **{f"arm-{'xyz'[n]}": each for n, each in enumerate(changes)}}
    ),
    st.just(TWO_CONTROLS),
)
PLANS = st.fixed_dictionaries(
    {
        "arms": ARMS,
        "sweep": st.sampled_from(
            [{}, {}, {"policy.beta": [0, 3, 9]}, {"policy.beta": [9, 1], "dimensions": [2, 5]}]
        ),
        "theories": st.sampled_from([None, ["assimilation", "persuasion"]]),
        "replicates": st.sampled_from([6, 8, 3, 1]),
        "focus": st.sampled_from(
            [[], ["like_rate", "shown_quality"], ["recommendation_relevance[right - left]"]]
        ),
    }
)
WORDS = {
    "rises": r"\b(raises|rises|higher)\b",
    "falls": r"\b(lowers|falls|lower)\b",
    "grows": r"\b(widens|larger)\b",
    "shrinks": r"\b(narrows|smaller)\b",
    "zero": r"sign\b|opposite",
    "unclear": r"no clear",
    "unknown": r"cannot be judged",
    "shifts": r"\bshift|differs, but",
}
DECIMAL = re.compile(r"(?<![\w.=] )(?<![\w.])[+−]?\d[\d,]*\.\d+|(?<=\w )[+−]?\d[\d,]*\.\d+")
COUNT = re.compile(r"\b(?:under|at|in) (\d+) of (\d+)")
VALUES = ["before", "after", "effect", "low", "high", "size_effect", "size_low", "size_high"]


def is_among(printed, values):
    digits = len(printed.partition(".")[2])
    number = float(printed.replace("−", "-").replace(",", ""))
    return (abs(np.asarray(values, float) - number) <= 0.5001 * 10.0**-digits).any()


def check_text(text, rows):
    """`rows` are those of comparisons.csv that the text says it states."""
    assert all(is_among(printed, rows[VALUES]) for printed in DECIMAL.findall(text)), text
    for direction, words in WORDS.items():
        assert not re.search(words, text) or rows["direction"].str.contains(direction).any(), text
    if text.count(";") == 0 and "(also" not in text:
        for clause in re.split(r", (?=and |\w+s |is )", text):
            named = [direction for direction, words in WORDS.items() if re.search(words, clause)]
            for count, total in COUNT.findall(clause.replace("at round", "")) if named else ():
                matching = np.logical_and.reduce([rows["direction"].str.contains(each) for each in named])
                assert int(count) in rows["direction"][matching].value_counts().tolist(), text
                assert int(total) == len(rows), text


@settings(max_examples=30)
@given(PLANS, st.integers(0, 9))
def test_every_statement_is_that_of_the_files(plan, seed):
    small = {"duration": 24, "users.count": 16, "creators.count": 8, "record.every": 6, "record.snapshots": 0}
    results = run(small | {"seed": seed, "users.groups": GROUPS, "creators.quality_spread": 1}, **plan)
    write_tables(results)
    table, effects, levels = (
        pd.read_csv(results.folder / f"{name}.csv") for name in ("comparisons", "effects", "levels")
    )
    lead, stated = results._data.focus[0], set()

    listed = table[table["kind"] == "effect"]
    np.testing.assert_array_equal(
        listed[["effect", "clear"]].astype(float), effects[["effect", "clear"]].astype(float)
    )
    assert table["clear"].equals(~table["direction"].isin(["unclear", "unknown"]))
    clear = table[table["clear"]]
    assert (clear["low"] * clear["high"] > 0).all() and (clear["pairs"] > 1).all()
    assert (clear.query("direction == 'rises'")["effect"] > 0).all()
    assert (clear.query("direction == 'falls'")["effect"] < 0).all()
    resized = clear[clear["direction"].str.contains("grows|shrinks")]
    assert resized["direction"].str.contains("grows").equals(resized["size_low"] > 0)
    assert resized["direction"].str.contains("shrinks").equals(resized["size_high"] < 0)

    for text in texts(results, "answer", "price"):
        if text.rows:
            check_text(text.text, table.iloc[[row.number for row in text.rows]])
            stated.update(row.number for row in text.rows)
        elif text.style != "quiet":
            assert not any(re.search(WORDS[way], text.text) for way in ("rises", "falls", "grows", "shrinks"))
            assert all(is_among(printed, levels["mean"]) for printed in DECIMAL.findall(text.text)), text
        assert not re.search(r"\b(holds|reverses|nan)\b", text.text)

    # Nothing clear is left out, and every count of a side effect is that of effects.csv.
    is_answer = (listed["measure"] == lead) & (listed["summary"] == results._data.columns.summary(lead))
    answers = listed[is_answer & listed["clear"] & ~listed["repeated"]]
    assert set(answers.index) <= stated or len(plan["arms"]) == 1
    for found in results._findings.side_effects if len(listed) else ():
        row = table.iloc[found.largest.number]
        same = effects[
            (effects[["arm", "measure", "summary"]] == row[["arm", "measure", "summary"]]).all(axis=1)
        ]
        assert len(found.rows) == (same["clear"] & (same["effect"] * row["effect"] > 0)).sum()
        assert abs(row["effect"]) == same["effect"][same["clear"]].mul(np.sign(row["effect"])).max()
    told = effects[effects["clear"] & effects["measure"].isin(results._data.told[1:])]
    told = told[
        (told["summary"] == "time_mean")
        | ~told["measure"].map(results._data.columns.counts_visits).astype(bool)
    ]
    changes = set(zip(told["arm"], told["measure"], told["effect"] > 0, strict=True))
    if len(listed):
        (shown,) = study_document(results._findings).section("changes").blocks or [Table([], [])]
        assert len(shown.rows) == min(len(changes), MOST_ROWS)

    numbers = np.r_[table[VALUES].to_numpy().ravel(), levels[["mean", "low", "high"]].to_numpy().ravel()]
    for section in study_document(results._findings).sections:
        for block in section.blocks:
            for line in block.rows if isinstance(block, Table) else ():
                assert all(is_among(printed, numbers) for printed in DECIMAL.findall(" ".join(line[1:])))
