"""A trial against a launch, where the answer is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import abm
from abm.analysis.checks.within_a_trial import one_run, users_needed
from abm.cli import app
from tests.analysis.checks.line import LINE
from tests.visualizations.report.studies import said

pytestmark = pytest.mark.filterwarnings("ignore::abm.Caveat")
SMALL = abm.Scenario(
    duration=6, dimensions=3, users={"count": 40}, creators={"count": 8}, record={"every": 6}
)
TOP_2 = {"set": {"policy.top_k": 2}, "at": 2, "shares": [0.25], "outcomes": ["recommendation_relevance"]}


def tried(changes=None, scenario=SMALL, replicates=2, **trial):
    study = abm.Study(scenario.with_settings(changes or {}), trial=TOP_2 | trial, replicates=replicates)
    return study.run(workers=1, progress=False)


def quantities(results, **where):
    table = results.trial()
    for column, value in where.items():
        table = table[table[column] == value]
    return table.set_index("quantity")


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
def test_where_nothing_connects_users_there_is_no_spillover_and_no_bias(mode):
    outcomes = ["recommendation_relevance", "likes", "distance_moved"]
    results = tried({"creators.rate": 0, "timing.mode": mode}, replicates=20, outcomes=outcomes)
    for outcome in outcomes:
        found = quantities(results, outcome=outcome)
        assert found.loc["spillover", ["value", "low", "high"]].tolist() == [0, 0, 0]
        assert found.loc["launch", "clear"] and not found.loc["bias", "clear"]


def untreated_position(share):
    """The treated users stay at 0, and hold the creator back."""
    step = np.array([[0.9, 0.1], [0.1 * (1 - share), 0.9]])
    return (np.linalg.matrix_power(step, 4) @ [0, 1])[0]


def test_where_a_creator_connects_users_each_quantity_has_its_closed_form():
    results = tried(scenario=LINE, set={"users.rate": 0}, at=0, shares=[0.2, 0.7], outcomes=["user_mean[x]"])
    for share in (0.2, 0.7):
        before, after = untreated_position(0), untreated_position(share)
        expected = {"estimate": -after, "launch": -before, "direct": -before, "spillover": after - before}
        expected |= {"bias": before - after, "power": 1, "treated": 10 * share}
        assert quantities(results, share=share)["value"][list(expected)].to_dict() == pytest.approx(expected)


def test_a_placebo_is_significant_one_time_in_twenty_and_its_report_claims_no_bias():
    placebo = {"set": {"policy.beta": 1}, "at": 0, "shares": [0.05], "designs": ["users", "clusters"]}
    results = tried({"duration": 1, "record.snapshots": 0}, replicates=100, cluster_size=2, **placebo)
    power = results.trial().query("quantity == 'power'")
    assert ((power["low"] < 0.05) & (power["high"] > 0.05) & (power["high"] < 0.2)).all()
    assert not results.trial()["clear"].any()
    assert "would mislead" not in said(results, "answer")


@given(st.integers(0, 1000), st.integers(1, 10), st.floats(0, 3))
def test_the_test_within_a_run_is_students(seed, count, effect):
    treated = np.arange(12) < count
    values = np.random.default_rng(seed).normal(size=12) + effect * treated
    found = one_run(values, values, values, treated, np.arange(12))
    assert found.power == (stats.ttest_ind(values[treated], values[~treated]).pvalue < 0.05)


@pytest.mark.parametrize(("effect", "share", "spread"), [(0.5, 0.5, 1), (0.6, 0.1, 2), (2.5, 0.5, 1)])
def test_the_users_needed_give_a_power_of_80_percent(effect, share, spread):
    rng = np.random.default_rng(0)
    treated = np.arange(20_000) < share * 20_000
    values = rng.normal(size=20_000) * np.where(treated, spread, 1)
    count = int(users_needed(effect, one_run(values, values, values, treated, np.arange(20_000))))
    ones = rng.normal(effect, spread, (4000, round(share * count)))
    others = rng.normal(size=(4000, count - ones.shape[1]))
    assert 0.77 < (stats.ttest_ind(ones, others, axis=1).pvalue < 0.05).mean() < 0.85


def test_clusters_of_friends_have_less_bias_than_single_users():
    """A treated user is pulled to the creator, and passes that on to its friends."""
    friends = {"network": "small_world", "rewiring": 0, "influence": 1, "share": 0}
    changes = {"users.count": 120, "creators.rate": 0, "policy.slate": 0, "friends": friends, "duration": 12}
    trial = {"set": {"policy.slate": 1}, "at": 0, "shares": [0.5], "outcomes": ["user_mean[x]"]}
    results = tried(changes, LINE, 6, designs=["users", "clusters"], cluster_size=30, **trial)
    single, clustered = (quantities(results, design=x).loc["bias", "value"] for x in ("users", "clusters"))
    assert single < 2 * clustered < 0
    assert results.trial_users("50% of clusters").groupby("unit")["treated"].sum().sum() == 60
    assert "randomizing clusters has the least bias." in said(results, "answer")


def test_a_design_that_cannot_treat_so_few_is_not_compared_with_one_that_can():
    results = tried({"users.count": 100}, designs=["users", "clusters"], shares=[0.02, 0.5], cluster_size=10)
    answer = said(results, "answer")
    assert "With 50% treated" in answer and "With 2% treated" not in answer


@pytest.mark.parametrize("change", [{"policy.top_k": 2}, {"creators.boost": 3}])
def test_randomizing_creators_treats_the_users_whom_they_suit_best(change):
    results = tried({"record.snapshots": [2]}, set=change, designs=["creators"])
    agents = results.agents("25% of creators")
    users, creators = (agents[agents["kind"] == kind] for kind in ("user", "creator"))
    best = (np.stack(users["vector"]) @ np.stack(creators["vector"]).T).argmax(1)
    assert results.trial_users("25% of creators")["unit"].tolist() == best.tolist()
    drawn = np.unique(best[users["treated"]])
    assert len(drawn) == 2 and users["treated"].tolist() == np.isin(best, drawn).tolist()
    assert np.flatnonzero(creators["treated"]).tolist() == (
        drawn.tolist() if "creators.boost" in change else []
    )


def test_each_outcome_is_the_users_own_part_of_a_measure():
    def first_coordinate(user):
        return user.taste[0]

    named = ["recommendation_diversity", "like_rate", "user_mean[a]", "user_extremity[a]"]
    named += ["cross_cutting_exposure[a]", "user_retention"]
    results = tried({"axes": ["a"], "record.churn": True}, outcomes=[*named, first_coordinate], at=0)
    users = results.trial_users("25% of users")
    last = results.measures().query("arm == '25% of users' and replicate == 0").iloc[-1]
    assert users[named].mean().tolist() == pytest.approx(last[named].tolist())
    assert users["first_coordinate"].equals(users["user_mean[a]"])


def test_with_churn_a_trial_follows_those_who_were_there_and_draws_newcomers_too():
    changes = {"users.leave_rate": 0.1, "users.arrival_rate": 50, "creators.post_rate": 0.5}
    results = tried(changes, outcomes=["user_retention", "recommendation_relevance"])
    users = results.trial_users("25% of users")
    assert users["treated"].sum() == round(len(users) / 4)
    assert users["recommendation_relevance"].notna().tolist() == (users["user_retention"] == 1).tolist()
    last = results.agents("25% of users").query("kind == 'user' and time == 6")
    assert last["treated"][last["id"].astype(int) > users["row"].max()].mean() == pytest.approx(0.25, abs=0.1)
    assert "no value" in said(results, "caveats")


def test_a_checkpoint_keeps_who_is_treated(tmp_path):
    scenario = abm.Study(SMALL, trial=TOP_2 | {"designs": ["clusters"]}).scenario_of("25% of clusters")
    model = abm.Model(scenario)
    model.run_until(3)
    model.save(tmp_path / "saved")
    copies = [abm.Model.load(tmp_path / "saved"), model.fork()]
    history = model.run()
    tops = [user.settings.policy.top_k == 2 for user in model.users]
    for copy in copies:
        assert copy.run().equals(history)
        assert copy.snapshots.query("kind == 'user' and time == 0")["treated"].tolist() == tops
    assert sum(tops) == 10


def test_a_plain_who_is_marked_as_treated_too():
    model = abm.Model(
        SMALL.with_settings({"interventions": [abm.at(1, {"policy.beta": 2}, who=0.5, until=4)]})
    )
    model.run_until(2)
    reached = [user.settings.policy.beta == 2 for user in model.users]
    model.run()
    assert model.snapshots.query("time == 6")["treated"].tolist() == reached + [False] * 8


def test_the_command_writes_the_tables_by_theory_and_group_and_its_scenario_resumes(tmp_path):
    (tmp_path / "trial.toml").write_text(
        "duration = 3\nreplicates = 3\ntheories = ['assimilation', 'persuasion']\n"
        "users = { count = 400, groups = { a = {}, b = {} } }\ncreators.count = 5\n"
        "[trial]\nset = { policy.top_k = 1 }\nshares = [0.5]\n"
    )
    out = tmp_path / "out"
    for file in (tmp_path / "trial.toml", out / "scenario.toml"):
        result = CliRunner().invoke(app, ["run", str(file), "--out", str(out), "--workers", "1"])
        assert result.exit_code == 0
    assert "Reusing 18 finished runs" in result.stderr
    table = pd.read_csv(out / "trial.csv")
    assert list(table)[:8] == ["theory", "design", "share", "outcome", "quantity", "value", "low", "high"]
    launch = pd.read_csv(out / "trial_by_group.csv").query("quantity == 'launch'").groupby("theory")["value"]
    np.testing.assert_allclose(launch.mean(), table.query("quantity == 'launch'")["value"])
    users = pd.read_parquet(out / "agents.parquet").query("kind == 'user'")
    shares = users.groupby(["arm", "group"])["treated"].mean()
    assert shares.tolist() == pytest.approx([0.5, 0.5, 1, 1, 0, 0], abs=0.05)


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"trial": TOP_2 | {"outcomes": ["user_division"]}}, "user_division"),
        ({"trial": TOP_2 | {"outcomes": [lambda _: 0, lambda _: 1]}}, "name of its own"),
        ({"trial": TOP_2 | {"shares": [1]}}, "shares"),
        ({"trial": TOP_2 | {"shares": [0.1, 0.1]}}, "twice"),
        ({"trial": TOP_2 | {"at": 6}}, "trial.at"),
        ({"trial": TOP_2 | {"set": {"policy.topk": 2}}}, "policy.topk"),
        ({"trial": TOP_2 | {"set": {"friends.share": 0.5, "dimensions": 2}}}, "dimensions"),
        ({"trial": TOP_2 | {"set": {"creators.boost": 1}, "designs": ["users"]}}, "creators"),
        ({"trial": TOP_2, "arms": {"a": [], "b": []}}, "own arms"),
        ({"trial": TOP_2, "robustness": True}, "cannot go together"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(plan, cause):
    with pytest.raises(abm.InputError, match=cause):
        abm.Study(SMALL, **plan)
