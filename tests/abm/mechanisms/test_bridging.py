import numpy as np
import pytest

import abm
from tests.abm import plain
from tests.abm.runs import FROZEN, LOGGED, MODES, Arbitrary, exposures, finished, impressions, placed, small

TWO = {"users.groups": {"left": {}, "right": {}, "apart": {}}, "policy.bridging_groups": ["left", "right"]}


@pytest.mark.parametrize("mode", MODES)
def test_bridging_lifts_the_creator_whom_both_sides_like(mode):
    tastes, styles = [[0.9, 0.44], [-0.9, 0.44]] * 20, [[1, 0], [-1, 0], [0, 1], [0, -1]]
    shares = []
    for weight in (0, 3):
        model = placed(
            tastes, styles, mode=mode, policy={"beta": 3, "bridging": weight}, duration=60, **FROZEN
        )
        shown = exposures(finished(model).creators)
        shares.append(shown[2] / shown.sum())
    assert shares[0] < 0.25 and shares[1] > 0.9


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kind", ["oracle", Arbitrary])
def test_the_bonus_is_the_plain_lower_like_rate(named, kind):
    policy = {"slate": 3, "bridging": 2, "bridging_memory": 4}
    keys = {
        "platform.skip_weight": 0.25,
        "recommender": {"kind": kind, "retrain_every": 100},
        **(TWO if named else {}),
    }
    model = small(policy=policy, duration=11, **keys, **FROZEN, **LOGGED)
    tastes, styles = (model.tastes, model.styles) if kind == "oracle" else model.platform.recommender.scaled()
    along = (centred := tastes - tastes.mean(0)) @ np.linalg.svd(centred).Vh[0]
    sides = (
        [{"left": 0, "right": 1}.get(each.group) for each in model.users]
        if named
        else 1 * (along > np.median(along))
    )
    log, counts = impressions(finished(model)), np.zeros((2, 7, 2))
    for row in log.query("time < 10").itertuples():
        if sides[row.user] is not None:
            counts[:, row.creator, sides[row.user]] += np.array(
                [1 if row.consumed else 0.25, row.liked]
            ) * 0.75 ** (9 - row.time)
    bonus = ((counts[1] + 1) / (counts[0] + 2)).min(1)
    for user, slate in log.query("time == 10").groupby("user"):
        shown, given = slate["creator"].tolist(), (tastes[user], styles, model.settings.policy)
        chances = [plain.slot_chances(*given, shown[:r], bonus=bonus)[i] for r, i in enumerate(shown)]
        np.testing.assert_allclose(slate["propensity"], chances)


def test_users_at_whom_it_is_not_aimed_keep_their_feed():
    usual, aimed = (
        impressions(finished(small(*changes, **FROZEN, **LOGGED)))
        for changes in ((), [abm.at(3, {"policy.bridging": 5}, who=[0, 1], ramp=5)])
    )
    assert set(usual["user"][usual["creator"] != aimed["creator"]]) == {0, 1}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"policy.bridging_groups": ["a", "b"]}, "there are no users.groups"),
        (TWO | {"policy.bridging_groups": ["left", "rigth"]}, "Did you mean 'right'"),
        ({"policy.bridging_groups": ["a", "a"]}, "two different groups"),
    ],
)
def test_unknown_sides_are_refused(settings, message):
    with pytest.raises(abm.InputError, match=message):
        small(**settings, **{"policy.bridging": 1})
