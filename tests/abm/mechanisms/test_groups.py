import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import abm
from tests.abm import plain
from tests.abm.runs import MODES, assert_same_run, edges, exposures, finished, small

CAMPS = {"left": {"direction": [1]}, "right": {"share": 0.25, "direction": [-2, 0]}}


def members(agents, group):
    return np.array([agent.row for agent in agents if agent.group == group], int)


@given(st.integers(1, 200), st.floats(0, 0.5), st.floats(0, 0.5))
@pytest.mark.filterwarnings("ignore::abm.errors.Caveat")
def test_sizes_follow_the_shares_to_within_one_agent(count, first, second):
    groups = {"a": {"share": first}, "b": {"share": second}}
    model = small(users={"count": count, "groups": groups})
    for name, share in (("a", first), ("b", second), ("others", 1 - first - second)):
        assert abs(len(members(model.users, name)) - share * count) <= 1


@pytest.mark.parametrize("spread", [0, 0.3, 1])
def test_members_start_within_the_arcsine_of_their_spread(spread):
    model = small(creators={"count": 2000, "groups": {"a": {"direction": [0, 3], "spread": spread}}})
    widest = np.arccos(model.styles[:, 1].min())
    assert np.arcsin(spread) - 0.05 <= widest <= np.arcsin(spread) + 1e-7


@pytest.mark.parametrize("mode", MODES)
def test_groups_that_differ_in_nothing_change_nothing(mode):
    grouped, alone = (
        finished(small(mode=mode, users={"groups": {"a": {}, "b": {}}})),
        finished(small(mode=mode)),
    )
    assert grouped.tastes.tobytes() == alone.tastes.tobytes()
    assert grouped.history[alone.history.columns].equals(alone.history)


@pytest.mark.parametrize("mode", MODES)
def test_a_group_has_its_own_settings_until_an_intervention_reaches_everybody(mode):
    groups = {"firm": {"rate": 0}, "aged": {"fixed_dimensions": 2}, "away": {"activity": 0}}
    model = small(abm.at(10, {"users.rate": 0.2}), mode=mode, users={"groups": groups})
    before, (firm, aged, away) = model.tastes, (members(model.users, name) for name in groups)
    model.run_until(10)
    moved = model.tastes != before
    assert not moved[firm].any() and not moved[aged, :2].any() and moved[aged, 2:].all()
    assert not exposures(model.users)[away].any()
    model.run()
    assert (model.tastes != before)[firm].all()


def test_an_intervention_aimed_at_a_group_reaches_its_newcomers():
    model = small(abm.at(1, {"policy.top_k": 1}, who="right"), users={"groups": CAMPS, "arrival_rate": 2})
    model.run()
    assert members(model.users, "right").max() >= 12
    for user in model.users:
        assert user.settings.policy.top_k == (1 if user.group == "right" else None)


def test_measures_by_group_equal_their_plain_statement():
    model = small(
        users={"groups": CAMPS}, creators={"groups": CAMPS}, policy={"top_k": 3}, record={"graphs": 10}
    )
    last, (shown, liked) = model.run().iloc[-1], edges(model)
    for name in CAMPS:
        users, creators = members(model.users, name), members(model.creators, name)
        tastes, styles = model.tastes[users], model.styles
        chances = np.array([plain.probabilities(taste, styles, model.settings.policy) for taste in tastes])
        expected = plain.feed_measures(tastes, styles, chances) | {
            "like_rate": liked[users].sum() / shown[users].sum(),
            "user_diversity": plain.diversity(tastes),
            "polarization": plain.polarization(styles[creators]),
            "exposure_share": shown[:, creators].sum() / shown.sum(),
        }
        assert {key: last[f"{key}[{name}]"] for key in expected} == pytest.approx(expected)
    assert last["like_rate[right - left]"] == last["like_rate[right]"] - last["like_rate[left]"]
    assert (
        set(model.snapshots["group"])
        == {data["group"] for _, data in model.graph().nodes(data=True)}
        == set(CAMPS)
    )


def test_a_tiny_group_in_a_sampled_population_is_measured_whole():
    model = small(users={"count": 20_000, "groups": {"few": {"share": 0.0002}}})
    few = model.tastes[members(model.users, "few")]
    assert model.measures()["user_diversity[few]"] == pytest.approx(plain.diversity(few))


def test_spread_activity_is_log_normal_with_the_stated_mean():
    model = small(mode="continuous", users={"count": 4000, "activity": 0.5, "activity_spread": 1.5})
    rates = np.array(model.users.get("activity"))
    assert stats.kstest(np.log(rates), "norm", (np.log(0.5) - 1.5**2 / 2, 1.5)).pvalue > 0.001
    model.run()
    assert np.corrcoef(rates, exposures(model.users))[0, 1] > 0.99
    model.user(0).activity = 3
    assert model.user(0).activity == pytest.approx(3)


def test_groups_from_a_file_survive_a_checkpoint_without_it(tmp_path):
    (file := tmp_path / "people.csv").write_text(
        "id,age,town\n0,young,Ély\n1,old,Rye\n2,old,Rye\n99,old,Rye\n", "utf-8"
    )
    with pytest.warns(UserWarning) as said:
        model = small(users={"attributes": file, "attribute": "town", "groups": {"Rye": {"rate": 0}}})
    assert ["1 ids" in str(said[0].message), "9 unlisted" in str(said[1].message)] == [True, True]
    assert model.users.get("group")[:4] == ["Ély", "Rye", "Rye", "others"]
    assert [user.settings.users.rate for user in model.users][:2] == [0.1, 0]
    model.save(tmp_path / "saved")
    file.unlink()
    assert_same_run(finished(abm.Model.load(tmp_path / "saved")), finished(model))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"users.groups": {"a": {"share": 0.7}, "b": {"share": 0.7}}}, "add up to 1.4"),
        ({"users.groups.a.direction": [0, 0]}, "not 0"),
        ({"users.groups.a.direction": [1] * 5}, "longer than dimensions"),
        ({"users.groups.a.fixed_dimensions": 5}, "users.groups.a.fixed_dimensions cannot be 5"),
        ({"creators.groups.a.activity": 2}, "creators.groups.a.activity cannot be 2 in rounds"),
        ({"users.groups.a.shar": 0.2}, "users.groups.NAME.share"),
        ({"users.attribute": "age"}, "needs a file"),
    ],
)
def test_faulty_groups_are_explained(settings, message):
    with pytest.raises(abm.InputError, match=message):
        small(**settings)


def test_a_misspelt_group_in_an_intervention_is_refused_at_the_start():
    with pytest.raises(abm.InputError, match="Did you mean 'right'"):
        small(abm.at(15, {"policy.beta": 2}, who="rigth"), users={"groups": CAMPS})
