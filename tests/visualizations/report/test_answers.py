"""What the report claims, in studies whose outcome is known beforehand."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import abm
from abm.analysis.findings import BETTER, OTHER, WORSE
from abm.storage.results import run_name
from abm.visualizations.words.prose import format_effect
from tests.visualizations.report.studies import TOP_2, effect, headlines, run, said, texts

TWO = ["assimilation", "persuasion"]
PARTIES = {"left": {"direction": [-1], "spread": 0.3}, "right": {"direction": [1], "spread": 0.3}}
STILL = {"users.rate": 0, "creators.rate": 0, "users.groups": PARTIES, "creators.groups": PARTIES}
VERDICT = r"\b(raises|lowers|rises|falls|higher|lower|widens|narrows)\b"


def directions(text):
    return [row.direction for row in text.rows]


def worths(results):
    return {(each.largest.measure, each.direction): each.worth for each in results._findings.side_effects}


def test_the_answer_its_price_and_its_gains_quote_the_effects():
    results = run(arms=TOP_2)
    assert list(map(directions, headlines(results))) == [["falls"]]
    assert format_effect(effect(results, "user_division")) in said(results, "answer")
    assert texts(results, "price")[0].rows[0].effect == effect(results, "recommendation_diversity")["effect"]
    found = worths(results)
    assert found["recommendation_diversity", "falls"] == found["expected_exposure_gini", "rises"] == WORSE
    assert found["like_rate", "rises"] == BETTER
    assert not re.search(
        r"\b(arm|cell|replicate)s?\b", said(results, "answer", "price", "certainty", "setup")
    )


def test_an_interval_that_spans_zero_is_no_clear_change():
    results = run({"duration": 20}, arms={"a": [], "b": {"seed": 1}}, theories=TWO)
    assert list(map(directions, headlines(results))) == [["unclear", "unclear"]]
    assert not re.search(VERDICT, said(results, "answer", "price"))


@pytest.mark.parametrize("plan", [{"arms": TOP_2}, {}, {"sweep": {"policy.beta": [0, 9]}, "theories": TWO}])
def test_one_run_is_described_and_shows_no_effect(plan):
    results = run(replicates=1, **plan)
    assert not results.comparisons()["clear"].any()
    assert not re.search(VERDICT, said(results, "answer", "price"))
    final = results.measures()["user_division"].iloc[-1]
    assert f"{final:.3f}" in said(results, "answer") and "replicates=" in said(results, "answer")


@pytest.mark.parametrize("replicates", [1, 5, 20])
def test_the_ending_that_could_be_missed_is_missed_in_one_study_of_twenty(replicates):
    results = run({"duration": 1}, replicates=replicates)
    (share,) = set(results.endings()["could_miss"])
    assert (1 - share) ** replicates == pytest.approx(0.05)
    assert f"{share:.0%}" in said(results, "certainty")


def test_a_mere_delay_is_told_by_the_mean_over_the_run():
    arms = {"a": [], "slow": {"users.rate": 0.05, "creators.rate": 0.05}}
    results = run({"duration": 1500, "policy.beta": 0}, arms=arms, focus=["polarization"])
    told = [(row.summary, row.direction) for text in headlines(results) for row in text.rows]
    assert told == [("time_mean", "falls"), ("final", "unclear")]


def test_an_arm_that_is_clear_only_on_average_is_told_beside_the_others():
    arms = {"a": [], "slow": {"users.rate": 0.05, "creators.rate": 0.05}, "top-1": {"policy.top_k": 1}}
    results = run({"duration": 1500, "policy.beta": 0}, arms=arms, focus=["polarization"])
    told = {(row.cell, row.summary, row.direction) for text in texts(results, "answer") for row in text.rows}
    assert told >= {(1, "final", "unclear"), (1, "time_mean", "falls"), (2, "final", "falls")}


def test_a_change_that_is_only_slowed_is_not_told_as_undone():
    arms = {"a": [], "slow": {"users.rate": 0.04, "creators.rate": 0.04}}
    results = run({"duration": 60, "policy.beta": 0}, arms=arms, focus=["user_polarization"])
    told = [(row.kind, row.direction) for text in texts(results, "answer") for row in text.rows]
    assert set(told) == {("effect", "falls"), ("course", "rises")}


@pytest.mark.parametrize("focus", [[], ["polarization"]])
def test_a_consensus_is_never_worded_as_polarization(focus):
    persuaded = {"users.dislike_weight": -1, "creators.dislike_weight": -1}
    results = run({"duration": 400}, arms={"top-1": {"policy.top_k": 1}, "open": persuaded}, focus=focus)
    assert effect(results, "polarization")["low"] > 0.3
    assert "polariz" not in " ".join(each.text for each in headlines(results)) + said(results, "price")
    assert results.endings().query("arm == 'open'")[["user_ending", "runs"]].values.tolist() == [
        ["consensus", 6]
    ]
    assert "olariz" not in results.figure("measures", "polarization").axes[0].get_title("left")


def test_a_sweep_is_told_from_end_to_end_with_any_turn():
    results = run(sweep={"policy.beta": [0, 2, 8, np.inf]})
    ((span,),) = (text.rows for text in headlines(results))
    assert (span.kind, span.direction) == ("span", "falls")
    assert span.effect == effect(results, "user_division", **{"policy.beta": np.inf})["effect"]

    results = run({"duration": 60}, sweep={"policy.beta": [0, 3, 30]}, theories=["persuasion"], replicates=10)
    told = {(row.kind, row.direction) for text in texts(results, "answer") for row in text.rows}
    assert told >= {("span", "rises"), ("step", "falls")}


def test_each_theory_is_counted_by_its_direction_and_drawn_largest_first():
    results = run(arms=TOP_2, theories=TWO)
    (headline,) = headlines(results)
    assert directions(headline) == ["falls", "rises"] and "1 of 2" in headline.text
    assert set(worths(results).values()) == {WORSE, BETTER}
    rows = sorted(headline.rows, key=lambda row: -abs(row.effect))
    axes = results.figure("theories").axes[0]
    assert [text.get_text() for text in axes.texts] == [TWO[row.cell // 2] for row in rows]
    assert [list(line.get_xdata()) for line in axes.lines[:4]] == [
        part for row in rows for part in ([row.low, row.high], [row.effect])
    ]


def test_theories_that_change_nothing_are_no_further_check():
    results = run({"duration": 20, "users.rate": 0}, arms=TOP_2, theories=[*TWO, "anchored"], replicates=2)
    assert results._findings.repeated_theories == [["assimilation", "anchored"]]
    assert "anchored" in said(results, "certainty")


def test_a_lone_platform_is_judged_against_its_start_or_else_by_its_level():
    (headline,) = headlines(run(theories=TWO))
    assert [(row.kind, row.direction) for row in headline.rows] == [("course", "rises"), ("course", "falls")]
    results = run({"duration": 5}, focus=["like_rate"], replicates=2, theories=TWO)
    means = results.means().query("measure == 'like_rate' and summary == 'time_mean'")["mean"]
    assert re.findall(r"\d\.\d+", headlines(results)[0].text) == [f"{mean:.3f}" for mean in means]


def test_a_gap_is_given_in_the_control_before_its_change():
    groups = {"many": {"direction": [1]}, "few": {"direction": [0, 1], "share": 0.1}}
    results = run(
        {"users.groups": groups, "users.rate": 0}, arms=TOP_2, focus=["recommendation_relevance[few - many]"]
    )
    level, change = (text.rows[0] for text in headlines(results))
    assert (level.kind, level.direction, change.direction) == ("gap", "falls", "shrinks")


def test_a_gap_that_changes_sign_is_not_said_to_narrow():
    arms = {name: [abm.at(0, {"creators.banned": True}, who=name)] for name in PARTIES}
    lead = "recommendation_relevance[right - left]"
    results = run(STILL | {"duration": 5}, arms=arms, focus=[lead], replicates=10)
    (row,) = headlines(results)[1].rows
    assert row.before > 1 and row.after < -1 and row.clear
    assert row.direction == "crosses zero" and row.size_low < 0 < row.size_high
    assert not re.search("narrows|widens", headlines(results)[1].text)


def test_a_price_is_only_ever_against_an_arms_own_control():
    arms = {
        "flat": {"policy.beta": 0},
        "flat-top": {"policy.beta": 0, "policy.top_k": 1},
        "sharp": {"set": {"policy.beta": 30}, "control": "sharp"},
        "sharp-top": {"set": {"policy.beta": 30, "policy.top_k": 1}, "control": "sharp"},
    }
    results = run({"duration": 20}, arms=arms, focus=["recommendation_relevance"])
    told = {(row.cell, row.control) for text in texts(results, "price") for row in text.rows}
    assert (1, 0) in told and told <= {(1, 0), (3, 2)}
    both = results.difference_in_differences(("sharp-top", "sharp"), ("flat-top", "flat"))
    (row,) = headlines(results)[-1].rows
    assert (row.kind, row.direction) == ("interaction", "shrinks")
    expected = both.query("measure == 'recommendation_relevance' and summary == 'final'")
    assert expected[["effect", "low", "high"]].values.tolist() == [[row.effect, row.low, row.high]]


def test_less_quality_shown_is_no_price():
    groups = {"false": {"quality": 3, "share": 0.3}, "true": {}}
    arms = {"a": [], "down-ranked": {"creators.groups.false.boost": -5}}
    results = run(
        {"creators.groups": groups, "duration": 20}, arms=arms, focus=["user_division", "shown_quality"]
    )
    assert worths(results)["shown_quality", "falls"] == OTHER


def test_driving_a_party_away_is_not_told_as_agreement():
    arms = {"baseline": [], "ban": [abm.at(10, {"creators.banned": True}, who="left")]}
    results = run(STILL | {"users.frustration": 0.1, "policy.beta": 6, "duration": 100}, arms=arms)
    everybody, headcount, same = (text.rows[0] for text in headlines(results))
    assert everybody.direction == "falls" and everybody.effect < -0.7
    assert (headcount.kind, headcount.effect) == ("headcount", effect(results, "user_count")["effect"])
    assert (same.kind, same.effect, same.clear) == ("same_people", 0, False)


def test_a_surviving_pair_is_not_passed_off_as_all_the_runs():
    def empty_but_once(model):
        model.remove(model.creators if model.replicate else [])

    results = run({"duration": 50}, arms={"a": [], "b": [abm.at(26, empty_but_once)]}, replicates=20)
    assert effect(results, "user_division")["pairs"] == 1
    assert "20 times" not in said(results, "answer", "certainty")
    assert not re.search(VERDICT, said(results, "answer"))


@pytest.mark.parametrize("missing", [(0, 1), (2, 3), (0,), (0, 2), (1, 3)])
def test_an_unfinished_study_does_not_count_what_it_lacks(missing):
    results = run({"duration": 4}, arms=TOP_2, replicates=2, theories=TWO)
    for cell in missing:
        for replicate in range(2):
            (results.folder / "runs" / f"{run_name(cell, replicate)}.npz").unlink()
    page = abm.Results(results.folder).report().read_text("utf-8")
    assert "The study is unfinished" in page and "2 of 2 theories" not in page
    assert "cannot be judged" in page or "cannot be compared" in page


def test_a_resumed_folder_has_every_measure_in_all_its_runs(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "samples/results-1", tmp_path / "old")
    results = abm.Study.load(folder / "scenario.toml", {"replicates": 3, "recommender.scaling": "norms"}).run(
        folder, workers=1, progress=False
    )
    assert results.measures().groupby("replicate")["user_division"].count().tolist() == [6, 6, 6]
    row = effect(results, "user_division")
    assert row["pairs"] == 3 and format_effect(row) in (folder / "report.html").read_text("utf-8")
