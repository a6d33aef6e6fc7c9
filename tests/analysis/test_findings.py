"""The opening's sentences, against effects.csv and against outcomes that are known beforehand."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abm
from abm.analysis.camps import side_endings
from abm.analysis.method import method
from abm.analysis.rules import RULES
from abm.analysis.setting_words import NAMES, SCALES, STATEMENTS
from abm.analysis.settings_in_force import stock_defaults
from abm.analysis.trends import shape, trend
from abm.analysis.wording import format_effect, format_number
from abm.visualizations.summary import summarize_study

SMALL = abm.Scenario(
    duration=200, users={"count": 30}, creators={"count": 12}, dimensions=4, record={"every": 20}
)
TOP_2 = {"baseline": [], "top-2": [abm.at(10, {"policy.top_k": 2})]}


def run(changes=None, **plan):
    study = abm.Study(SMALL.with_settings(changes or {}), **{"replicates": 6} | plan)
    results = study.run(workers=1, progress=False)
    results._write_tables()
    return results, summarize_study(results)


def effect(results, measure, summary="final", **cell):
    table = pd.read_csv(results.folder / "effects.csv").query("measure == @measure and summary == @summary")
    for key, value in cell.items():
        table = table[table[key] == value]
    assert len(table) == 1
    return table.iloc[0]


def opening(summary):
    found = summary.answer
    return " ".join(
        [summary.setup, found.headline, *found.evidence, summary.endings, *summary.price, *summary.certainty]
    )


def test_the_answer_and_its_price_quote_effects_csv():
    results, summary = run(arms=TOP_2)
    assert summary.answer.headline.startswith("“top-2” lowers user division, compared with “baseline”.")
    assert format_effect(effect(results, "user_division")) in summary.answer.evidence[0]
    for measure, words in {
        "recommendation_diversity": "Recommendation diversity .* falls",
        "expected_exposure_gini": "Exposure inequality .* rises",
    }.items():
        (sentence,) = (each for each in summary.price if re.match(words, each))
        assert format_effect(effect(results, measure)) in sentence
    assert summary.arms[1] == (
        "top-2",
        "as “baseline”, but from round 10, the feed draws only from a user's 2 best matches",
    )
    assert "is clear" in summary.certainty[0] and "6 times" in summary.certainty[0]
    assert not re.search(r"\b(arm|cell|replicate)s?\b", opening(summary))


def test_an_interval_that_spans_zero_is_no_clear_change():
    results, summary = run({"duration": 20}, arms={"a": [], "b": {"seed": 1}})
    row = effect(results, "user_division")
    assert row["low"] < 0 < row["high"]
    assert summary.answer.headline.startswith("“b” makes no clear change to user division")
    assert summary.certainty[0].startswith("No difference in the answer is clear")


def test_a_mere_delay_is_told_by_the_mean_over_the_run():
    arms = {"a": [], "slow": {"users.rate": 0.05, "creators.rate": 0.05}}
    results, summary = run({"duration": 1500, "policy.beta": 0}, arms=arms, focus=["polarization"])
    assert summary.answer.headline.startswith("Averaged over the run, “slow” lowers")
    assert summary.answer.headline.endswith("At the end there is no clear change.")
    assert format_effect(effect(results, "polarization", "time_mean")) in summary.answer.evidence[0]


@pytest.mark.parametrize("focus", [[], ["polarization"]])
def test_a_consensus_is_never_worded_as_polarization(focus):
    persuaded = {"users.dislike_weight": -1, "creators.dislike_weight": -1}
    results, summary = run(
        {"duration": 400}, arms={"top-1": {"policy.top_k": 1}, "open": persuaded}, focus=focus
    )
    assert effect(results, "polarization")["low"] > 0.3
    assert "polariz" not in opening(summary).lower()
    assert (
        "Under “open”, all 6 runs end in consensus" in summary.endings and "Under “top-1”" in summary.endings
    )
    assert "olariz" not in results.figure("measures", "polarization").axes[0].get_title("left")


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("share", "noise", "ending"),
    [(1, 0.1, "near consensus"), (1, 0.25, "one side"), (0.98, 0, "near consensus"), (0.7, 0, "two camps"),
     (0.5, 0.1, "two camps"), (0.5, 0.22, "loose camps"), (0.5, 9, "scattered")],
)  # fmt: skip
def test_runs_that_are_nearly_in_one_camp_or_two(share, noise, ending, older):
    model = abm.Model(abm.Scenario(dimensions=5, users={"count": 100}, creators={"count": 100}))
    points = noise * np.random.default_rng(0).normal(size=(100, 5))
    points[:, 0] += np.where(np.arange(100) < 100 * share, 1, -1)
    model.tastes = model.styles = points / np.linalg.norm(points, axis=1, keepdims=True)
    last = pd.DataFrame([model.measures()]).drop(columns=["user_division"] * older)
    assert side_endings(last, "user").tolist() == [ending]


def test_a_sweep_has_one_trend_and_its_estimate_is_the_last_points_effect():
    results, summary = run(sweep={"policy.beta": [0, 2, 8, np.inf]})
    assert summary.answer.headline == "User division falls as the feed's sharpness β goes from 0 to ∞."
    (sentence,) = summary.answer.evidence
    assert format_effect(effect(results, "user_division", **{"policy.beta": np.inf})) in sentence
    noise = np.random.default_rng(0).normal(0, 0.01, (4, 6))
    for means, words in {
        (1, 0, 0, 1): "falls and then rises",
        (0, 0, 1, 2): "rises",
        (1, 1, 1, 1): "shows no clear change",
    }.items():
        values = np.array(means)[:, None] + noise - noise.mean(1, keepdims=True)
        assert shape(trend(results._data, "policy.beta", range(4), values)) == words


def test_a_gap_is_given_in_the_control_before_its_change():
    groups = {"many": {"direction": [1]}, "few": {"direction": [0, 1], "share": 0.1}}
    lead = "recommendation_relevance[few - many]"
    results, summary = run({"users.groups": groups, "users.rate": 0}, arms=TOP_2, focus=[lead])
    gap = results.means().query("arm == 'baseline' and measure == @lead and summary == 'final'").iloc[0]
    assert gap["high"] < 0
    assert "is lower for “few” than for “many”. “top-2” narrows that gap" in summary.answer.headline
    assert format_effect(gap.rename({"mean": "effect"})) in summary.answer.evidence[0]
    assert "users" not in summary.endings


def test_the_same_change_on_two_controls_is_compared():
    arms = {
        "flat": {"policy.beta": 0},
        "flat-top": {"policy.beta": 0, "policy.top_k": 1},
        "sharp": {"set": {"policy.beta": 30}, "control": "sharp"},
        "sharp-top": {"set": {"policy.beta": 30, "policy.top_k": 1}, "control": "sharp"},
    }
    results, summary = run({"duration": 20}, arms=arms, focus=["recommendation_relevance"])
    both = results.difference_in_differences(("sharp-top", "sharp"), ("flat-top", "flat"))
    row = both.query("measure == 'recommendation_relevance' and summary == 'final'").iloc[0]
    assert summary.answer.headline.endswith("The effect is smaller under “sharp” than under “flat”.")
    assert format_effect(row) in summary.answer.evidence[-1]


def test_no_interval_of_a_level_leaves_its_range():
    results, _ = run(arms=TOP_2, replicates=2)
    means, labels = results.means().dropna(), results._data.labels
    low, high = np.array([labels.range(name) for name in means["measure"]]).T
    assert (means["low"] >= low).all() and (means["high"] <= high).all()
    assert ((means["low"] == low) & (means["mean"] > low)).any()
    band = results.figure("measures", "camp_balance").axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert 0 <= band.min() < band.max() <= 1


def test_the_method_states_the_rules_in_force_in_each_arm_with_their_sources():
    arms = {
        "a": [],
        "b": {"users.dislike_weight": 0, "creators.boost": 1},
        "c": [abm.at(1, {"policy.top_k": "3"})],
    }
    results, _ = run({"duration": 2}, arms=arms, sweep={"policy.beta": [1, 3]}, replicates=2)
    paragraphs = dict(method(results._data))
    lin, ours = paragraphs["Behaviour"].split("Specific to DualDrift:")
    assert "Lin et al." in lin and "multiplied" not in lin
    assert "In “b”, where a < 0, the users' f is multiplied by 0." in ours
    assert "with β = 1 or 3" in paragraphs["Platform"]
    assert "In “c”, after an intervention, only the 3 creators" in paragraphs["Platform"]
    assert paragraphs["Other settings"] == "In “b”, the study also sets creators.boost = 1."
    assert "6 versions of the platform and 2 runs of each. In all, 12 runs" in paragraphs["Design"]
    assert "Zhang" not in paragraphs["Sources"]


def test_the_tables_of_words_name_only_settings_that_exist():
    rules = [rule for each in RULES.values() for rule in each]
    keys = {key for rule in rules for key in [*rule.when, *re.findall(r"\{(.*?)\}", rule.text)]}
    keys |= {key.partition(" = ")[0] for key in [*NAMES, *SCALES, *STATEMENTS]}
    assert keys - stock_defaults().keys() == {"at"}


def test_a_resumed_folder_leads_with_a_measure_that_all_its_runs_have(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "samples/results-1", tmp_path / "old")
    study = abm.Study.load(folder / "scenario.toml", {"replicates": 3})
    results = study.run(folder, workers=1, progress=False)
    assert results.measures().groupby("replicate")["user_division"].count().tolist() == [0, 0, 6]
    row = effect(results, "polarization")
    assert row["pairs"] == 3 and format_effect(row) in (folder / "report.html").read_text("utf-8")


def test_an_arm_that_is_clear_only_by_the_other_summary_is_not_called_unchanged():
    arms = {"a": [], "slow": {"users.rate": 0.05, "creators.rate": 0.05}, "top-1": {"policy.top_k": 1}}
    results, summary = run({"duration": 1500, "policy.beta": 0}, arms=arms, focus=["polarization"])
    assert effect(results, "polarization", arm="top-1")["high"] < 0
    assert re.match("“slow” lowers [a-z ]+ clearly only averaged over the run", summary.answer.headline)
    delay = effect(results, "polarization", "time_mean", arm="slow")
    assert f"Averaged over the run there is a difference of {format_effect(delay)}" in opening(summary)


def test_a_change_that_is_only_slowed_is_not_told_as_undone():
    arms = {"a": [], "slow": {"users.rate": 0.04, "creators.rate": 0.04}}
    _, summary = run({"duration": 60, "policy.beta": 0}, arms=arms, focus=["user_polarization"])
    assert summary.answer.headline.startswith("“slow” lowers")
    assert summary.answer.headline.endswith("It still rises over the run in every version.")


def test_a_loss_comes_with_the_other_versions_losses_and_gains():
    arms = {"middle": {"policy.beta": 2}} | {f"β{beta}": {"policy.beta": beta} for beta in (0, 0.5, 30)}
    results, summary = run({"duration": 20}, arms=arms)
    (sentence,) = (each for each in summary.price if each.startswith("Recommendation relevance"))
    smaller = format_number(-effect(results, "recommendation_relevance", arm="β0.5")["effect"])
    assert format_effect(effect(results, "recommendation_relevance", arm="β0")) in sentence
    assert sentence.endswith(
        f"It gets worse by {smaller} in 1 other version, and gets better in 1 other version."
    )


def test_an_attack_is_told_with_its_start():
    settings = {"duration": 20, "recommender.kind": "popularity", "attack.start": 7}
    _, summary = run(settings, arms={"safe": [], "attacked": {"attack.kind": "random"}}, replicates=2)
    assert summary.arms[1][1].startswith("as “safe”, but from round 7, fake accounts promote")
