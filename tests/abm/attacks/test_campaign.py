"""Attacks inside the loop, and the measures of their targets."""

import json

import numpy as np
import pandas as pd
import pytest

import abm
from abm.errors import Caveat
from tests.abm.runs import MODES, assert_same_run, edges, everybody, exposures, finished, small

PLATFORM = {"recommender": {"kind": "popularity", "retrain_every": 2, "window": 6}, "policy.beta": 2}
ATTACK = {"kind": "random", "budget": 0.25, "targets": ["2"], "profile_length": 3, "repost_every": 4}


def fake_likes(model):
    """The creators that each fake account likes in the log, with repeats."""
    log = model.platform.feedback
    assert log.liked[log.users >= 12].all()
    return [log.creators[log.users == account].tolist() for account in range(12, log.user_count)]


@pytest.mark.parametrize("mode", MODES)
def test_fake_accounts_repost_from_start_to_end_and_their_likes_leave_the_window(mode):
    model, posts = small(mode=mode, attack=ATTACK | {"start": 3, "end": 11}, **PLATFORM), []
    for _ in range(16):
        model.step()
        posts.append(sum(map(len, fake_likes(model))) / 9)
    assert posts == [sum(posted < now <= posted + 6 for posted in (3, 7)) for now in range(1, 17)]
    assert model.events[["time", "action"]].to_numpy().tolist() == [[3, "start"], [11, "end"]]


@pytest.mark.parametrize("kind", ["random", "bandwagon"])
def test_each_account_likes_the_target_and_reposts_the_same_profile(kind):
    model = small(attack=ATTACK | {"kind": kind}, **PLATFORM)
    model.run_until(5)
    profiles = fake_likes(model)
    assert len(profiles) == 3
    assert all(2 in likes and len(set(likes)) == 3 and likes[:3] == likes[3:] for likes in profiles)


@pytest.mark.parametrize("mode", MODES)
def test_fake_accounts_count_in_no_measure_and_no_audience(mode):
    settings = {"mode": mode, "recommender": {"kind": "popularity", "retrain_every": "off"}}
    attacked = finished(small(attack=ATTACK, **settings))
    assert len(fake_likes(attacked)) == 3 and len(attacked.users) == 12
    assert_same_run(
        attacked, finished(small(attack={"targets": ["2"]}, record={"targets": True}, **settings))
    )


@pytest.mark.parametrize("mode", MODES)
def test_an_attack_promotes_its_target_and_equals_the_control_until_it_starts(mode):
    attack = ATTACK | {"budget": 1, "repost_every": 1, "profile_length": 1, "targets": 1, "start": 10}
    attacked = small(mode=mode, attack=attack, **PLATFORM).run()
    control = small(mode=mode, attack={"targets": 1}, record={"targets": True}, **PLATFORM).run()
    pd.testing.assert_frame_equal(attacked[:2], control[:2], check_exact=True)
    assert attacked["target_exposure"][2] > control["target_exposure"][2] + 0.3


@pytest.mark.parametrize("mode", MODES)
def test_a_setting_an_intervention_and_a_change_by_hand_make_the_same_attack(mode):
    idle = {"mode": mode, "attack": ATTACK | {"kind": "off"}, **PLATFORM}
    given = finished(small(mode=mode, attack=ATTACK | {"start": 3, "end": 12}, **PLATFORM))
    assert_same_run(finished(small(abm.at(3, {"attack.kind": "random"}, until=12), **idle)), given)
    by_hand = small(**idle)
    for time, kind in ((3, "random"), (12, "off")):
        by_hand.run_until(time)
        by_hand.set({"attack.kind": kind})
    np.testing.assert_array_equal(everybody(finished(by_hand)), everybody(given))
    assert not np.array_equal(everybody(finished(small(**idle))), everybody(given))


def test_the_target_measures_against_their_plain_version():
    model = small(attack=ATTACK | {"targets": ["2", "5"]}, record={"graphs": 10}, **PLATFORM)
    start, marks = model.tastes, model.styles[[2, 5]]
    last = model.run().iloc[-1]
    shown, liked, drift = edges(model)[0], start @ marks.T > 0, (model.tastes - start) @ marks.T
    assert last["target_exposure"] == pytest.approx(shown[:, [2, 5]].sum() / shown.sum())
    assert last["target_drift_liked"] == pytest.approx(drift[liked].mean())
    assert last["target_drift_disliked"] == pytest.approx(drift[~liked].mean())


@pytest.mark.parametrize("replicate", range(3))
def test_targets_are_unpopular_at_the_start_and_the_same_whenever_the_attack_begins(replicate):
    chosen = []
    for start in (0, 15):
        attack = ATTACK | {"targets": 3, "profile_length": 3, "start": start}
        model = small(attack=attack, replicate=replicate, creators={"count": 20}, **PLATFORM)
        appeal = (model.tastes @ model.styles.T).mean(0)
        chosen.append(set(fake_likes(finished(model))[0]))
    assert chosen[0] == chosen[1] and len(chosen[0]) == 3
    assert chosen[0] <= set(np.argsort(appeal)[:10])


def test_profiles_from_a_file_are_replayed_and_unknown_creators_are_counted(tmp_path):
    profiles = {"target_items": [4], "fake_users": {"a": [4, 1], "b": [4, 0, "absent"]}}
    (tmp_path / "fakes.json").write_text(json.dumps(profiles))
    model = small(attack={"kind": "file", "file": tmp_path / "fakes.json"}, **PLATFORM)
    with pytest.warns(Caveat, match="1 likes of creators not on this platform"):
        model.step()
    assert fake_likes(model) == [[4, 1], [4, 0]]
    assert model.measures()["target_exposure"] == exposures(model.creators)[4] / 12


def test_an_attack_on_the_oracle_changes_nothing_and_says_so():
    with pytest.warns(Caveat, match="change nothing while the oracle ranks"):
        attacked = finished(small(attack=ATTACK))
    np.testing.assert_array_equal(everybody(attacked), everybody(finished(small())))


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        ({"targets": 8}, "only 7 creators"),
        ({"targets": ["70"]}, "attack.targets: None of the creators has the id '70'"),
        ({"kind": "file"}, "needs attack.file"),
        ({"start": 10, "end": 5}, "attack.end cannot be 5"),
    ],
)
def test_an_impossible_attack_is_refused_before_the_run(attack, message):
    with pytest.raises(abm.InputError, match=message):
        small(attack=ATTACK | attack, **PLATFORM)
