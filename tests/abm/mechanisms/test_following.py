import numpy as np
import pytest

import abm
from tests.abm import plain
from tests.abm.kernels.feed.test_sampler import assert_drawn_from
from tests.abm.runs import FROZEN, LOGGED, MODES, finished, impressions, slates, small


def follows(model):
    return {user.row: [each.row for each in user.follows] for user in model.users}


@pytest.mark.parametrize("mode", MODES)
def test_follows_are_those_of_a_plain_list_that_drops_the_least_liked(mode):
    keys = {"follow_chance": 1, "follow_limit": 3, "like_sharpness": 1}
    model = finished(small(mode=mode, users=keys, policy={"slate": 3, "following": 0.3}, **LOGGED))
    lists = {user: {} for user in range(12)}
    for row in impressions(model).query("consumed").itertuples():
        own = lists[row.user]
        if row.creator in own:
            own[row.creator] += 1 if row.liked else -1
        elif row.liked:
            if len(own) == 3:
                del own[min(own, key=own.get)]
            own[row.creator] = 1
    assert follows(model) == {user: list(own) for user, own in lists.items()}
    counts = np.array([len(each.followers) for each in model.creators])
    assert counts.tolist() == [sum(creator in own for own in lists.values()) for creator in range(7)]
    expected = {
        "follower_gini": plain.gini(counts),
        "follows_per_user": counts.sum() / 12,
        "top_follower_share": 0.7 * counts.max() / counts.sum(),
    }
    assert {name: model.measures()[name] for name in expected} == pytest.approx(expected)


def test_a_like_leads_to_a_follow_with_its_chance():
    model = small(users={"count": 4000, "follow_chance": 0.3}, **LOGGED)
    model.step()
    followed = sum(map(len, follows(model).values()))
    assert_drawn_from(np.array([followed]), np.array([0.3]), model.impressions()["liked"].sum())


class Posting(abm.Creator):
    def next_style(self, audience):
        self.posted = self.model.time
        return self.style


@pytest.mark.parametrize("following", [0.4, 1])
def test_slots_go_to_the_newest_posts_with_the_plain_chances(following):
    keys = {"creators": {"activity": 0.4, "agent": Posting}, "users.follow_chance": 0.5}
    model = small(policy={"slate": 4, "following": following}, **keys, **FROZEN, **LOGGED)
    model.run_until(12)
    lists, posted = follows(model), [getattr(each, "posted", -1) for each in model.creators]
    assert len(set(posted)) > 2
    model.step()
    for user, slate in impressions(model).query("time == 12").groupby("user"):
        shown, given = slate["creator"].tolist(), (model.tastes[user], model.styles, model.settings.policy)
        chances = [
            plain.slot_chances(*given, shown[:r], follows=lists[user], posted=posted)[i]
            for r, i in enumerate(shown)
        ]
        np.testing.assert_allclose(slate["propensity"], chances)
        assert min(chances) > 0


def test_posts_of_one_round_come_in_random_order():
    model = small(users={"follow_chance": 1, "follow_limit": 4, "like_sharpness": 0, "count": 1}, **LOGGED)
    model.run_until(40)
    model.set({"users.follow_chance": 0, "policy.following": 1})
    model.run_until(1240)
    counts = impressions(model).query("time >= 40")["creator"].value_counts()
    assert set(counts.index) == set(follows(model)[0])
    assert_drawn_from(counts.to_numpy(), np.full(4, 0.25), 1200)


@pytest.mark.parametrize("mode", MODES)
def test_the_chronological_feed_ignores_the_scores(mode):
    model = small(mode=mode, users={"follow_chance": 1}, policy={"slate": 2}, duration=40, **LOGGED)
    model.run_until(20)
    assert min(map(len, follows(model).values())) >= 2
    twin = model.fork()
    model.set({"policy.following": 1})
    twin.set({"policy": {"following": 1, "beta": 50, "top_k": 1}})
    assert slates(finished(model)).equals(slates(finished(twin)))
    assert model.measures()["followed_share"] == 1


def test_follows_of_the_departed_and_past_a_lower_limit_are_dropped():
    model = finished(small(users={"follow_chance": 1}))
    star = max(model.creators, key=lambda each: len(each.followers))
    star.remove()
    assert not star.followers and max(map(len, follows(model).values())) > 2
    model.set({"users.follow_limit": 2})
    assert max(map(len, follows(model).values())) == 2


def test_where_nobody_can_follow_no_impression_is_of_a_followed_creator():
    results = abm.Study(
        abm.Scenario(duration=10, users={"count": 20}, creators={"count": 8}),
        arms={"none": [], "follows": {"users.follow_chance": 1}},
        replicates=2,
    ).run(workers=1)
    shares = results.measures().query("arm == 'none'").set_index("time")["followed_share"]
    assert shares.loc[0].isna().all() and set(shares.drop(0)) == {0}
    effects = results.effects().query("measure == 'followed_share'")
    assert set(effects["pairs"]) == {2} and (effects["effect"] > 0.1).all()
