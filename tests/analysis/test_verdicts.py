"""The verdict across theories, against estimates made up for the purpose and against effects.csv."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.analysis.changes import Change
from abm.analysis.method import method
from abm.analysis.verdicts import Verdict
from abm.analysis.wording import format_effect
from abm.storage.results import run_name
from abm.visualizations.summary import summarize_study

SMALL = abm.Scenario(
    duration=200, users={"count": 30}, creators={"count": 12}, dimensions=4, record={"every": 50}
)
TOP_2 = {"baseline": [], "top-2": [abm.at(10, {"policy.top_k": 2})]}
TWO = ["assimilation", "persuasion"]


def verdict(*theories):
    """Each theory is a list of (effect, margin), one for each setting."""
    changes = {
        str(number): [Change(1, 1 + mean, mean, mean - margin, mean + margin, 9, 9) for mean, margin in own]
        for number, own in enumerate(theories)
    }
    return Verdict("b", "b {} x", {}, "b minus a", changes, [""] * len(theories[0]))


def run(changes=None, **plan):
    study = abm.Study(SMALL.with_settings(changes or {}), **{"replicates": 6, "theories": TWO} | plan)
    results = study.run(workers=1, progress=False)
    return results, summarize_study(results)


def effects(results, measure="user_division"):
    table = results.effects().query("measure == @measure and summary == 'final'")
    return dict(zip(table["theory"], table.to_dict("records"), strict=True))


def test_an_effect_holds_reverses_vanishes_or_is_unclear():
    found = verdict([(-0.5, 0.1)], [(0.3, 0.1)], [(0.2, 0.1)], [(-0.01, 0.005)], [(0, 0.02)], [(0, 0.03)])
    assert found.direction == -1
    assert list(found.states().values()) == [
        "holds", "reverses", "reverses", "vanishes", "vanishes", "no clear change",
    ]  # fmt: skip
    assert verdict([(0, 1)], [(-0.5, 0.1)], [(0.3, 0.1)], [(0.2, 0.1)]).direction == 1


def test_an_effect_holds_only_where_it_does_at_every_setting():
    down, up, noise = (-0.5, 0.1), (0.5, 0.1), (0, 0.3)
    assert list(verdict([down, down], [down, noise], [down, up], [up, up]).states().values()) == [
        "holds", "holds at only some settings", "reverses at some settings", "reverses",
    ]  # fmt: skip


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(0, 1)), min_size=1, max_size=7))
def test_a_verdict_never_contradicts_an_interval_and_ignores_the_measures_sign(estimates):
    found = verdict(*([each] for each in estimates))
    assert found.states() == verdict(*([(-mean, margin)] for mean, margin in estimates)).states()
    for (mean, margin), state in zip(estimates, found.states().values(), strict=True):
        if state in ("holds", "reverses"):
            assert abs(mean) > margin and (mean * found.direction > 0) == (state == "holds")
        if state == "vanishes":
            assert abs(mean) + margin <= max(5e-5, max(abs(other) for other, _ in estimates) / 20)


def test_the_opening_says_where_the_effect_reverses_and_how_the_untouched_platform_ends():
    results, summary = run(arms=TOP_2)
    rows = effects(results)
    assert rows["assimilation"]["high"] < 0 < rows["persuasion"]["low"]
    assert summary.answer.headline == (
        "“top-2” lowers user division under 1 of 2 theories of behaviour; the effect reverses under 1."
    )
    low, high = (f"{format_effect(rows[theory])} under {theory}" for theory in TWO)
    assert f"ranges from {low} to {high}." in summary.answer.evidence[0]
    assert summary.answer.evidence[0].endswith("It reverses under persuasion.")
    assert summary.endings == (
        "“baseline” ends in two opposite camps under assimilation; in consensus under persuasion."
    )
    gini = max(effects(results, "expected_exposure_gini").values(), key=lambda row: row["effect"])
    assert any("under 2 of 2" in each and format_effect(gini) in each for each in summary.price)
    axes = results.figure("theories").axes[0]
    assert [text.get_text() for text in axes.texts] == TWO
    assert [list(line.get_xdata()) for line in axes.lines[:4]] == [
        pytest.approx(part) for row in rows.values() for part in ([row["low"], row["high"]], [row["effect"]])
    ]


def test_no_clear_change_is_not_called_no_effect():
    results, summary = run({"duration": 10}, arms={"a": [], "b": {"seed": 1}})
    assert all(row["low"] < 0 < row["high"] for row in effects(results).values())
    assert summary.answer.headline.startswith("“b” makes no clear change to user division under 2 of 2")
    assert "where the runs allow −" in summary.answer.evidence[0]
    assert "“No clear change” is not “no effect”: more runs may show one." in summary.certainty


def test_theories_that_change_nothing_are_no_further_check():
    _, summary = run({"duration": 20, "users.rate": 0}, arms=TOP_2, theories=[*TWO, "anchored"], replicates=2)
    assert "Under anchored every measure is exactly as under assimilation" in " ".join(summary.certainty)


def test_a_sweep_is_judged_from_end_to_end():
    results, summary = run(sweep={"policy.beta": [0, 2, np.inf]})
    assert summary.answer.headline.startswith(
        "User division falls as the feed's sharpness β goes from 0 to ∞ under 1 of 2 theories"
    )
    assert all(format_effect(row) in summary.answer.evidence[0] for row in effects(results).values())


def test_a_lone_platform_is_judged_against_its_start():
    _, summary = run()
    assert summary.answer.headline.startswith("User division rises over the run under 1 of 2 theories")
    assert summary.endings.startswith("The platform ends in two opposite camps under assimilation")


def test_a_lone_platforms_count_is_given_under_each_theory():
    results, summary = run({"duration": 5}, focus=["like_rate"], replicates=2)
    first, second = results.means().query("measure == 'like_rate' and summary == 'final'")["mean"]
    assert summary.answer.headline == (
        f"Like rate ends at {first:.3f} under assimilation and {second:.3f} under persuasion."
    )


def test_the_same_change_on_two_controls_is_compared_under_each_theory():
    arms = {
        "flat": {"policy.beta": 0},
        "flat-top": {"policy.beta": 0, "policy.top_k": 1},
        "sharp": {"set": {"policy.beta": 30}, "control": "sharp"},
        "sharp-top": {"set": {"policy.beta": 30, "policy.top_k": 1}, "control": "sharp"},
    }
    _, summary = run({"duration": 5}, arms=arms, focus=["recommendation_relevance"], replicates=3)
    assert summary.answer.headline.endswith(
        "The effect is smaller on “sharp” than on “flat” under 2 of 2 theories."
    )


@pytest.mark.parametrize("missing", [(0, 1), (2, 3), (0,), (0, 2), (1, 3)])
def test_an_unfinished_study_does_not_count_what_it_lacks(missing):
    results, _ = run({"duration": 4}, arms=TOP_2, replicates=2)
    for cell in missing:
        for replicate in range(2):
            (path,) = (results.folder / "runs").glob(f"{run_name(cell, replicate)}.*")
            path.unlink()
    page = abm.Results(results.folder).report().read_text("utf-8")
    assert "The study is unfinished" in page and "2 of 2 theories" not in page
    assert "cannot be judged" in page or "Too few runs" in page


def test_the_method_gives_each_theorys_rules_with_their_sources():
    own = {
        "restless": {"users.noise": 0.2, "users.boredom": 3, "creators.strategy": "imitate"},
        "trying": {"creators.strategy": "trial", "users.impact": "bounded", "users.rejection": 0},
    }
    names = ["assimilation", "persuasion", "bounded_confidence", "reinforcement", "anchored", "strategic"]
    results, _ = run({"duration": 1}, theories={name: {} for name in names} | own, replicates=1)
    paragraphs = dict(method(results._data))
    for theory, words in {
        "assimilation": ["For users, f(a) = a.", "For creators, f(a) = sign(a)."],
        "persuasion": ["Following DeGroot: For users, f(a) = 1. For creators, f(a) = 1."],
        "bounded_confidence": ["Following Deffuant et al.: For users, f(a) = 1 if a ≥ 0.5, and 0"],
        "reinforcement": ["For users, f is 1 for a like, and −1 × 0 for a dislike."],
        "anchored": ["Following Friedkin and Johnsen", "η · 0.5 times its starting vector"],
        "strategic": ["Following Hron et al.: A creator steps by η = 0.1"],
        "restless": ["0.2 · z / √d", "like by 3 · max(0, ⟨h, v⟩)", "looks at one other creator"],
        "trying": ["Following Jager and Amblard", "−1 if a ≤ 0,", "tries a random step"],
    }.items():
        text = paragraphs[f"Behaviour under {theory}"]
        assert all(each in text for each in words) and "multiplied" not in text, theory
        assert ("over its audience" in text) == (theory in names[:-1])
    assert "Platform" in paragraphs and not any(heading.startswith("Other") for heading in paragraphs)
    assert "1 version of the platform and 1 run of each under each theory" in paragraphs["Design"]
