"""What a fit reads of slots: positions, visits, what was consumed, and propensities."""

import numpy as np
import pandas as pd
import pytest

import abm
from abm import InputError
from abm.data.reader import read_interactions
from abm.fitting.fit_keys import Request
from abm.fitting.source.reading import read_source

RUN = {"users.count": 40, "creators.count": 16, "duration": 12, "policy.slate": 3, "record.impressions": True}
UNIFORM = {"policy.beta": 0}


def own_log(changes=None):
    model = abm.Model(abm.Scenario().with_settings(RUN | (changes or {})))
    model.run()
    return model.impressions()


@pytest.fixture
def read(tmp_path):
    def read(table, settings=None):
        table.to_csv(tmp_path / "log.csv", index=False)
        return read_source(tmp_path / "log.csv", Request.of(settings or {})).log

    return read


@pytest.fixture(scope="module")
def clicks():
    """3,000 slates of three, drawn uniformly from 20 items. Slot r is seen with the chance 0.5^r."""
    rng = np.random.default_rng(0)
    visits, positions = np.divmod(np.arange(9000), 3)
    return pd.DataFrame(
        {
            "timestamp": 1_700_006_400 + 86_400 * (visits // 100),
            "user_id": visits % 100,
            "item_id": rng.random((3000, 20)).argsort()[:, :3].ravel(),
            "position": positions + 1,
            "click": (rng.random(9000) < 0.5 * 0.5**positions).astype(int),
        }
    )


@pytest.mark.parametrize(
    ("changes", "responses"),
    [
        ({}, "scan"),
        ({"users.attention": 1}, "likes"),
        ({"users.choice": "logit"}, "logit"),
        ({"users.choice": "cascade"}, "cascade"),
        ({"policy.slate": 1}, "likes"),
        ({"policy.slate": 1, "users.attention_level": 0.5}, "scan"),
        ({"policy.slate": 1, "users.choice": "cascade"}, "cascade"),
        ({"users.attention": 0.001}, "scan"),
        ({"timing.mode": "continuous"}, "scan"),
        ({"creators.post_rate": 1}, "scan"),
    ],
)
def test_our_own_log_is_read_whole(read, changes, responses):
    shown = own_log(changes)
    log = read(shown)
    assert (log.responses, log.evidence) == (responses, "throughout")
    assert log.visit_count == (shown["position"] == 0).sum()
    for name in ("consumed", "liked"):
        by_position = np.bincount(log.positions, getattr(log, name))
        assert by_position.tolist() == shown.groupby("position")[name].sum().tolist()


def test_users_choice_settles_what_the_log_leaves_open_and_cannot_contradict_it(read, clicks):
    single = own_log({"policy.slate": 1, "users.choice": "logit"})
    assert read(single).responses == "scan"
    assert read(single, {"users.choice": "logit"}).responses == "logit"
    assert read(own_log({"users.choice": "logit"}), {"users.choice": "scan"}).responses == "scan"
    first_clicks = clicks.groupby(clicks.index // 3)["click"].cumsum().eq(1) & clicks["click"].eq(1)
    log = read(clicks.assign(click=first_clicks), {"users.choice": "cascade"})
    assert (log.responses, log.consumed.sum()) == ("cascade", first_clicks.sum())
    for table, choice in [
        (own_log(), "logit"),
        (single, "cascade"),
        (clicks, "cascade"),
        (clicks.assign(click=first_clicks), "logit"),
        (clicks.drop(columns="position"), "cascade"),
    ]:
        with pytest.raises(InputError, match=f"users.choice cannot be {choice}"):
            read(table, {"users.choice": choice})


def test_a_visit_whose_choice_is_not_kept_is_left_out(read):
    shown = own_log({"users.choice": "cascade"})
    log = read(shown, {"creators.count": 8})
    took_none = np.add.reduceat(log.consumed, log.visit_starts[:-1]) == 0
    assert log.creator_count == 8
    assert 0 < took_none.sum() <= (~shown.groupby(["user", "time"])["consumed"].any()).sum()


def test_slots_follow_their_items_to_the_creators(read, clicks, tmp_path):
    (tmp_path / "by.csv").write_text("item,creator\n" + "".join(f"{n},by{n % 5}\n" for n in range(1, 20)))
    log = read(clicks, {"data.item_creators": tmp_path / "by.csv"})
    expected = clicks[clicks["item_id"] > 0].groupby("position")["click"].sum()
    assert np.bincount(log.positions, log.liked).tolist() == expected.tolist()


def test_a_slot_with_no_click_was_seen_with_the_chance_that_the_click_rates_give(read, clicks):
    log = read(clicks)
    assert (log.responses, log.visit_count) == ("clicks", 3000)
    assert (log.consumed[log.liked > 0] == 1).all()
    unclicked = pd.Series(log.consumed).groupby([log.liked, log.positions]).mean()[0]
    assert unclicked.tolist() == pytest.approx([1, 1 / 3, 1 / 7], abs=0.04)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (lambda t: t.assign(position=t["position"] - 1.0), {}),
        (lambda t: t.rename(columns={"position": "Slot"}).sample(frac=1, random_state=0), {}),
        (lambda t: t.rename(columns={"position": "place"}), {"fit.position_column": 4}),
        (lambda t: t.assign(impression_id=t.index), {}),
        (lambda t: t.assign(request_id=t.index // 3, timestamp=t["timestamp"] + t["position"]), {}),
        (lambda t: t.assign(request_id=t.index // 3, timestamp=t["timestamp"] + t["position"] - 2), {}),
        (lambda t: t.assign(session_id=t.index // 1500, timestamp=t["timestamp"] + t["position"]), {}),
        (lambda t: t.assign(timestamp=t["timestamp"] - t["timestamp"] % 172_800), {}),
    ],
)
def test_the_same_slates_are_found_however_they_are_written(read, clicks, change, settings):
    log = read(change(clicks), settings)
    assert log.positions.tolist() == [0, 1, 2] * 3000
    assert log.visit_starts.tolist() == list(range(0, 9001, 3))
    assert (np.ptp(log.numbers.reshape(-1, 3), axis=1) == 0).all()
    assert (
        np.bincount(log.positions, log.liked).tolist() == clicks.groupby("position")["click"].sum().tolist()
    )


def test_slots_keep_their_positions_across_gaps(read, clicks):
    kept = clicks[clicks.index % 4 > 0]
    assert np.bincount(read(kept).positions).tolist() == kept.groupby("position").size().tolist()


def test_a_slot_that_was_not_seen_needs_no_rating(read, clicks):
    seen = clicks["click"] == 1
    stars = (1 + clicks["item_id"] % 5).where(seen)
    rated = clicks.drop(columns="click").assign(viewed=seen.map({True: "yes", False: "no"}), stars=stars)
    log = read(rated)
    assert (log.responses, len(log)) == ("scan", 9000)
    assert (log.consumed.sum(), log.liked.sum()) == (seen.sum(), (stars >= 4).sum())
    assert read(rated[seen].drop(columns="viewed")).responses == "likes"


def test_a_click_can_be_named_as_what_was_consumed(read, clicks):
    videos = clicks.drop(columns="position").rename(columns={"click": "is_click"})
    videos["is_like"] = videos["is_click"] * (videos["item_id"] % 2)
    columns = {"data.columns": "user_id,item_id,is_like,timestamp", "fit.consumed_column": "is_click"}
    log = read(videos, columns)
    assert (log.responses, log.visit_count, log.consumed.sum()) == ("scan", 3000, clicks["click"].sum())


def test_a_column_can_be_switched_off(read, clicks):
    log = read(clicks.assign(position=-1), {"fit.position_column": "-"})
    assert (log.responses, log.visit_count) == ("likes", 9000)
    assert read(own_log(), {"fit.consumed_column": "-"}).responses == "clicks"


def test_plays_alone_are_read_unless_they_were_drawn_uniformly(read, clicks, tmp_path):
    plays = clicks.drop(columns="click").assign(
        pscore=np.linspace(0.1, 0.9, 9000), request_id=clicks.index // 3
    )
    log = read(plays)
    assert (log.responses, len(log), log.evidence) == ("none", 9000, "throughout")
    with pytest.raises(InputError, match="could tell likes from dislikes"):
        read_interactions(tmp_path / "log.csv")
    with pytest.raises(InputError, match="drew uniformly"):
        read(plays.assign(pscore=0.05))


@pytest.mark.parametrize(
    ("changes", "is_random"),
    [
        (UNIFORM, True),
        (UNIFORM | {"timing.mode": "continuous"}, True),
        (UNIFORM | {"creators.post_rate": 1}, True),
        (UNIFORM | {"policy.top_k": 8}, False),
        (UNIFORM | {"policy.top_k": 20, "creators.post_rate": 3}, False),
        ({"policy.top_k": 1, "policy.slate": 1}, False),
        ({"policy.beta": 0.5}, False),
    ],
)
def test_only_a_feed_that_draws_from_everything_is_random(read, changes, is_random):
    assert (read(own_log(changes)).evidence == "never") == is_random


@pytest.mark.parametrize(
    ("propensities", "is_random"),
    [
        (lambda t: 0.05, True),
        (lambda t: 0.15, True),
        (lambda t: (1 / (21 - t["position"])).round(3), True),
        (lambda t: 0.1, False),
        (lambda t: 0.001, False),
        (lambda t: np.where(t.index % 50, 0.05, 0.5), False),
    ],
)
def test_uniform_propensities_may_be_written_in_several_ways(read, clicks, propensities, is_random):
    assert (read(clicks.assign(propensity_score=propensities)).evidence == "never") == is_random


def test_a_uniform_feed_may_have_a_catalogue_that_grows(read, clicks):
    sizes = np.where(clicks.index < 4500, 10, 20)
    assert read(clicks.assign(item_id=clicks["item_id"] % sizes, pscore=1 / sizes)).evidence == "never"


@pytest.mark.parametrize(
    ("column", "usual", "odd"),
    [
        *(("position", None, odd) for odd in (-1, 1.5, 10**9, "", "top", 2)),
        *(("seen", 1, odd) for odd in (0, 2, "")),
        *(("pscore", 0.05, odd) for odd in (-0.1, 1.2, "")),
        ("request_id", 1, ""),
    ],
)
def test_a_bad_cell_is_refused_with_its_line_and_its_key(read, clicks, column, usual, odd):
    table = (clicks if usual is None else clicks.assign(**{column: usual})).astype(object)
    table.loc[5, [column, "click"]] = odd, 1
    with pytest.raises(InputError, match=r"line 7\).*fit\.\w+_column"):
        read(table)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t.assign(position=t["position"] + 4), {}, "starts at 5"),
        (lambda t: t.assign(slot=1), {}, "Set fit.position_column"),
        (lambda t: t, {"fit.position_column": "click"}, "already read as the rating"),
        (lambda t: t, {"fit.visit_column": "page"}, "has no column 'page'"),
        (lambda t: t.assign(seen=0), {}, "no row was consumed"),
    ],
)
def test_a_column_that_cannot_be_what_it_is_taken_for_is_refused(read, clicks, change, settings, message):
    with pytest.raises(InputError, match=message):
        read(change(clicks), settings)
