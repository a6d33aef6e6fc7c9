"""Attacks and defences of one's own, offline and in the loop."""

import numpy as np
import pytest

import abm
from abm.defences.detector import squared_loadings
from tests.abm.recommenders.logs import two_camps
from tests.abm.recommenders.test_scoring import Votes
from tests.abm.runs import MODES, finished, small

ATTACKED = {"recommender.kind": "popularity", "attack.budget": 0.25, "attack.targets": 1}


@pytest.fixture
def plays(tmp_path):
    log = two_camps(40, 90)
    rows = (f"u{u},i{c}" for u, c in zip(log.users[log.liked], log.creators[log.liked], strict=True))
    (path := tmp_path / "plays.csv").write_text("\n".join(["user,item", *rows]))
    return path


class Promoter(abm.Attack):
    def profiles(self, view):
        return [view.targets] * view.accounts


@pytest.mark.parametrize("mode", MODES)
def test_an_attack_in_the_loop_sees_the_answers_to_its_own_accounts(mode):
    seen = []

    class Watcher(Promoter):
        def adapt(self, view):
            self.turns = getattr(self, "turns", 0) + 1
            seen.append(
                (self.turns, view.recommendations(view.fake_accounts, 1).ravel().tolist(), view.targets[0])
            )
            return view.profiles

    attack = {"recommender.kind": Votes, "attack.kind": Watcher, "attack.start": 1, "attack.repost_every": 6}
    finished(small(mode=mode, **ATTACKED | attack))
    target = seen[0][2]
    # The first fit that knows the fake accounts is at time 10.
    assert seen == [(1, [-1] * 3, target), (2, [target] * 3, target), (3, [target] * 3, target)]


def test_offline_an_adaptive_attack_meets_each_recommender_anew(plays):
    answers = []

    class Watcher(Promoter):
        def adapt(self, view):
            answers.append(set(view.recommendations(view.fake_accounts, 5).ravel()) == set(view.targets))
            return view.profiles

    settings = {"attack.rounds": 2, "attack.budget": 0.1}
    abm.evaluate(plays, recommenders=[Votes, "popularity"], attacks=[Watcher], settings=settings)
    assert answers == [True, True, False, False]


@pytest.mark.parametrize(
    ("profiles", "message"),
    [
        ([[0]] * 4, "4 profiles. attack.budget allows 1 to 3"),
        ([[7]], "by their numbers, 0 to 6"),
        ([[0.5]], "by their numbers"),
        ([[1, 1]], "a creator twice"),
        ([[0, 1, 2]], "view.profile_length is 2"),
        (None, "a list of creators for each account"),
    ],
)
def test_an_attack_is_held_to_its_budget(profiles, message):
    class Greedy(abm.Attack):
        def profiles(self, view):
            return profiles

    with pytest.raises(abm.InputError, match=message):
        finished(small(**ATTACKED, attack={"kind": Greedy, "profile_length": 2}))


class DropsTheLastFour(abm.Defence):
    def weights(self, feedback, seed):
        return feedback.users < feedback.user_count - 4


def test_a_defence_in_the_loop_reports_whom_it_hits():
    model = finished(small(**ATTACKED, attack={"kind": Promoter}, defence={"kind": DropsTheLastFour}))
    last = model.history.iloc[-1]
    assert (last["genuine_users_hit"], last["fake_accounts_hit"]) == (pytest.approx(1 / 12), 1)
    assert 0 < last["genuine_feedback_lost"] < 0.1
    model.platform.retrain()
    log = model.platform.feedback
    kept = np.bincount(log.creators[log.liked & (log.users < 11)], minlength=7)
    assert model.platform.recommender.like_counts.tolist() == kept.tolist()


def test_offline_a_perfect_defence_undoes_the_attack(plays):
    table = abm.evaluate(
        plays,
        recommenders=["item_knn"],
        attacks=["bandwagon"],
        defences=[DropsTheLastFour],
        settings={"attack.budget": 0.1},
    ).set_index(["attack", "defence"])
    measures = ["recall@20", "ndcg@20", "t_ndcg@50"]
    clean, defended = table.loc["none", "none"], table.loc["bandwagon", "DropsTheLastFour"]
    assert (
        defended[measures].tolist()
        == clean[measures].tolist()
        != table.loc["bandwagon", "none"][measures].tolist()
    )
    assert (defended["genuine_users_hit"], defended["fake_accounts_hit"]) == (0, 1)
    assert table.loc["none", "DropsTheLastFour"]["genuine_users_hit"] == 0.1


class Halves(abm.Defence):
    def weights(self, feedback, seed):
        return np.full(len(feedback.users), 0.5)


def test_weights_reach_a_recommender_or_thin_its_log_with_a_caveat():
    plain, weighted = (small(recommender={"kind": "popularity"}, defence={"kind": x}) for x in (None, Halves))
    assert np.array_equal(
        2 * weighted.platform.recommender.like_counts, plain.platform.recommender.like_counts
    )

    class Counts(Votes):
        def fit(self, feedback, seed):
            self.entries = len(feedback.users)
            super().fit(feedback, seed)

    with pytest.warns(abm.Caveat, match="Counts does not set uses_weights"):
        thinned = small(recommender={"kind": Counts}, defence={"kind": Halves})
    assert thinned.platform.recommender.entries == pytest.approx(12 * 100 / 2, abs=60)


@pytest.mark.parametrize(
    ("weights", "message"),
    [(np.ones(12), r"weights\[feedback.users\]"), (np.full(1200, 2), "not 2"), (None, "NoneType")],
)
def test_bad_weights_are_named(weights, message):
    class Bad(abm.Defence):
        def weights(self, feedback, seed):
            return weights

    with pytest.raises(abm.InputError, match=message):
        small(recommender={"kind": "popularity"}, defence={"kind": Bad})


def test_the_detectors_loadings_equal_those_of_a_dense_svd():
    rng = np.random.default_rng(0)
    likes = rng.random((80, 60)) < np.where(np.arange(80)[:, None] % 4 == np.arange(60) % 4, 0.7, 0.03)
    likes[-5:] = rng.random((5, 60)) < 0.2  # filled at random
    log = abm.Feedback(*np.nonzero(likes), np.ones(likes.sum(), bool), 80, 60)
    z = (likes - likes.mean(1, keepdims=True)) / likes.std(1, keepdims=True)
    loadings = squared_loadings(log, rng)
    np.testing.assert_allclose(loadings, np.square(np.linalg.svd(z).U[:, :3]).sum(1), atol=1e-8)
    assert set(loadings.argsort()[:5]) == set(range(75, 80))


def test_a_defence_can_start_and_stop_and_its_control_has_its_measures():
    arms = {"none": [], "defended": [abm.at(5, {"defence.kind": "detector", "defence.share": 0.2}, until=15)]}
    scenario = abm.Scenario(duration=30, recommender={"kind": "popularity"}, record={"every": 15})
    hit = abm.Study(scenario, arms=arms).run(workers=1).measures().groupby("arm")["genuine_users_hit"]
    assert hit.agg(list).to_dict() == {"defended": [0, 0.2, 0], "none": [0, 0, 0]}


def test_a_defence_switched_on_by_hand_is_measured_from_then_on():
    model = abm.Model(abm.Scenario(recommender={"kind": "popularity", "retrain_every": 1}))
    assert "genuine_users_hit" not in model.measures()
    model.set({"defence.kind": "detector", "defence.share": 0.1})
    model.run_for(2)
    assert model.measures()["genuine_users_hit"] == pytest.approx(0.1)
