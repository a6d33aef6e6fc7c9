"""A start from an interaction file, held to counts that pandas takes from the file and the impression log."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import abm
from abm.data.counted_files import load_counted
from abm.model import model_from
from abm.run.inputs import InputCache
from abm.scenarios.running import identity
from abm.settings.data_keys import DataSettings
from abm.storage.archive import read_archive, write_archive

pytestmark = pytest.mark.torch
USERS, FILMS = 120, 300


def ratings(level=0.5, sharpness=0.0, seed=0):
    """Users differ in activity. The earlier a film, the more often it is rated, and the better."""
    rng = np.random.default_rng(seed)
    chances = np.outer(np.geomspace(0.06, 0.7, USERS), np.linspace(1, 0.3, FILMS))
    users, films = np.nonzero(rng.random(chances.shape) < chances)
    agree = np.where(users % 2 == films % 2, 1, -1)
    liked = rng.random(len(users)) < expit(level + np.linspace(1.5, -1.5, FILMS)[films] + sharpness * agree)
    return pd.DataFrame({"user": users.astype(str), "item": films.astype(str), "liked": liked * 1})


def saved(table, folder, name="log.csv"):
    table.to_csv(folder / name, index=False)
    return folder / name


def scenario_of(path, keys=()):
    base = {"data.interactions": path, "dimensions": 3, "duration": 60, "record.every": 30}
    return abm.Scenario().with_settings(base | {"record.impressions": True} | dict(keys))


@pytest.fixture(scope="module")
def log():
    return ratings()


@pytest.fixture(scope="module")
def path(log, tmp_path_factory):
    return saved(log, tmp_path_factory.mktemp("log"))


@pytest.fixture(scope="module")
def start(path):
    cache = InputCache()

    def model(keys=()):
        scenario = scenario_of(path, keys)
        return model_from(scenario, cache.load(scenario), 0)

    return model


def shown(model):
    model.run()
    return model.impressions().astype({"user": str, "creator": str}).rename(columns={"creator": "item"})


def gini(counts):
    return np.abs(np.subtract.outer(*[np.asarray(counts)] * 2)).mean() / (2 * np.mean(counts))


@pytest.mark.parametrize("mode", ["rounds", "continuous"])
def test_activity_like_rates_and_likes_are_the_files_and_nothing_is_met_twice(log, start, mode):
    model = start({"timing.mode": mode, "duration": 100})
    likes = log.groupby("item")["liked"].sum()[[each.id for each in model.creators]]
    assert abm.model.view_of(model).likes["start"].tolist() == likes.tolist()
    assert abm.model.view_of(model).likes["final"].tolist() == likes.tolist()
    run = shown(model)
    assert run["user"].value_counts().corr(log["user"].value_counts()) > 0.9
    assert gini(run["user"].value_counts()) == pytest.approx(gini(log["user"].value_counts()), abs=0.04)
    rates = [each.groupby("item")["liked"].mean() for each in (log, run)]
    assert rates[0].corr(rates[1]) > 0.6
    assert rates[1].mean() == pytest.approx(rates[0].mean(), abs=0.04)
    assert not pd.concat([log, run]).duplicated(["user", "item"]).any()


def test_the_plain_start_keeps_none_of_that(log, start):
    model = start({"data.start": "plain"})
    assert model.settings.users.like_sharpness == 8
    assert not any(each.quality for each in model.creators)
    assert not abm.model.view_of(model).likes["start"].any()
    run = shown(model)
    assert set(run["user"].value_counts()) == {60}
    assert run.duplicated(["user", "item"]).any()
    for name in ("lin-data-top-k", "lin-data-threshold"):
        assert abm.Study.load(name, {"data.interactions": "any.csv"}).scenario.data.start == "plain"


def test_ranking_by_likes_beats_chance(start):
    chance, chart = (
        shown(start(keys))["liked"].mean() for keys in ({"policy.beta": 0}, {"policy.order": "likes"})
    )
    assert chart > chance + 0.1


def test_rare_likes_stay_rare_while_agents_drift(tmp_path):
    log = ratings(level=-4)
    run = shown(abm.Model(scenario_of(saved(log, tmp_path), {"duration": 150})))
    assert 0.6 < run["liked"].mean() / log["liked"].mean() < 1.6


def test_the_sharpness_is_high_only_where_tastes_decide(start, tmp_path):
    decided = abm.Model(scenario_of(saved(ratings(sharpness=2.5), tmp_path)))
    assert start().settings.users.like_sharpness < 0.5
    assert 1.5 < decided.settings.users.like_sharpness < 4


def test_given_keys_hold_and_the_level_of_likes_follows_them(log, start):
    still = {"users.rate": 0, "creators.rate": 0}
    model = start({"users.like_sharpness": 6, "policy.repeats": True, "duration": 20} | still)
    run = shown(model)
    assert model.settings.users.like_sharpness == 6
    assert pd.concat([log, run]).duplicated(["user", "item"]).any()
    assert run["liked"].mean() == pytest.approx(log["liked"].mean(), abs=0.1)


def test_a_key_is_left_to_the_file_only_from_the_start_and_with_a_file(start):
    for keys in ({"policy.repeats": "as_logged"}, {"users.like_sharpness": "off"}):
        with pytest.raises(abm.InputError, match="from the start"):
            start().set(keys)
    with pytest.raises(abm.InputError, match=r"data\.interactions"):
        abm.Scenario(users={"like_sharpness": "off"})


def test_repeated_rows_count_and_allow_repeats(log, tmp_path):
    again = log[log["user"] == "0"]
    history = pd.concat([log, *[again] * 30])
    path = saved(history, tmp_path)
    kept, counts = load_counted(DataSettings(interactions=path), None, 100)
    rows = history[history["item"].isin(kept.item_ids)]
    assert counts.of_users.tolist() == rows["user"].value_counts()[list(kept.user_ids)].tolist()
    assert counts.repeat_share == pytest.approx(rows.duplicated(["user", "item"]).mean())
    with pytest.warns(abm.Caveat, match="left out"):
        assert abm.Model(scenario_of(path)).settings.policy.repeats is True


def test_play_counts_allow_repeats_and_give_no_like_rate(log, tmp_path):
    model = abm.Model(scenario_of(saved(log.drop(columns="liked").assign(plays=3), tmp_path)))
    model.run()
    assert model.settings.policy.repeats is True
    assert not any(each.quality for each in model.creators)
    assert model.resemblance().set_index("measure")["matches"][["like_rate", "repeat_share"]].isna().all()


@pytest.mark.parametrize(
    "keys",
    [
        {"timing.mode": "continuous"},
        {"users.groups.few.share": 0.3, "users.groups.few.like_sharpness": 5, "users.groups.many.share": 0.7},
        {
            "users.frustration": 0.05,
            "users.arrival_rate": 3,
            "creators.arrival_rate": 1,
            "creators.leave_rate": 0.01,
        },
        {"policy.slate": 3, "policy.popularity": 1},
        {"creators.post_rate": 0.1},
        {"recommender.kind": "two_tower", "recommender.epochs": 5, "recommender.retrain_epochs": 1},
        {"interventions": [abm.at(4, {"users.like_sharpness": 5}, ramp=6)]},
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_a_fork_and_a_checkpoint_go_on_alike(start, keys, tmp_path):
    model = start(keys | {"duration": 12})
    model.run_until(6)
    model.save(tmp_path / "half.npz")
    copies, whole = (model.fork(), abm.Model.load(tmp_path / "half.npz")), model.run()
    for copy in copies:
        pd.testing.assert_frame_equal(copy.run(), whole)
        pd.testing.assert_frame_equal(copy.resemblance(), model.resemblance())


def test_a_checkpoint_from_before_the_full_start_goes_on_as_a_plain_one(start, tmp_path):
    model = start({"data.start": "plain", "duration": 12})
    model.run_until(6)
    model.save(path := tmp_path / "old.npz")
    contents = read_archive(path, kind="checkpoint", version=4)
    del contents["settings"]["space"], contents["settings"]["data"]["start"]
    del contents["inputs"]["counts"], contents["inputs"]["sharpness"]
    write_archive(path, contents, kind="checkpoint", version=3)
    old = abm.Model.load(path)
    assert old.scenario.data.start == "plain"
    assert old.run()["like_rate"].iloc[-1] == model.run()["like_rate"].iloc[-1]
    np.testing.assert_array_equal(old.tastes, model.tastes)


def test_an_earlier_folder_is_extended_only_by_the_plain_start(path, tmp_path):
    def study(start):
        return abm.Study(scenario_of(path, {"data.start": start, "duration": 4}), replicates=2)

    study("plain").run(tmp_path / "out", workers=1)
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    checksum = next(iter(manifest["checksums"].values()))
    earlier = {"duration": 4.0, "dimensions": 3, "users": {"count": 2000}, "creators": {"count": 2000}}
    earlier |= {"data": {"interactions": checksum}, "record": {"every": 30.0, "impressions": True}}
    assert manifest["identity"] == identity.digest([[], [("baseline", identity.digest(earlier))]])
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest | {"format_version": 3}))
    with pytest.raises(abm.InputError, match=r"corrected.*data\.start"):
        study("full").run(tmp_path / "out", workers=1)
    assert len(study("plain").run(tmp_path / "out", workers=1).runs()) == 2


def test_the_comparison_has_the_numbers_of_the_file_and_of_the_impressions(log, start):
    model = start({"data.start": "plain", "duration": round(len(log) / USERS), "policy.beta": 4})
    run = shown(model)
    table = model.resemblance().set_index("measure")
    for column, rows in {"log": log, "simulation": run}.items():
        found = table[column]
        assert found["like_rate"] == pytest.approx(rows["liked"].mean())
        assert found["repeat_share"] == pytest.approx(rows.duplicated(["user", "item"]).mean())
        assert found["activity_gini"] == pytest.approx(gini(rows["user"].value_counts()), abs=0.015)
        assert found["attention_gini"] == pytest.approx(gini(rows["item"].value_counts()), abs=0.015)
    assert not table["matches"][["activity_gini", "popularity_correlation"]].any()


def test_a_short_run_is_not_blamed_for_chance(start):
    model = start({"duration": 2, "timing.mode": "continuous"})
    model.run()
    assert model.resemblance().set_index("measure")["matches"][["like_rate", "activity_gini"]].all()


def test_a_study_has_the_table_and_the_figure_and_a_poor_match_leads_its_warnings(path, tmp_path):
    from abm.analysis.tables import findings_of
    from abm.visualizations.report.study_report import study_document
    from abm.visualizations.words.prose import format_number

    arms = {"plain": {"data.start": "plain"}, "full": {}}
    results = abm.Study(scenario_of(path), arms=arms, replicates=2).run(tmp_path / "out", workers=1)
    table = results.resemblance().set_index(["arm", "measure"])
    assert table["matches"]["full", "activity_gini"] and not table["matches"]["plain", "activity_gini"]
    assert len(pd.read_csv(tmp_path / "out/resemblance.csv")) == 10
    assert (tmp_path / "out/figures/resemblance.png").exists()
    assert len(results.figure("resemblance").axes) == 3
    document = study_document(findings_of(results))
    printed = [row[2] for row in document.section("resemblance").blocks[0].rows]
    assert printed == list(map(format_number, table["simulation"]["plain"]))
    assert format_number(table["log"]["plain", "activity_gini"]) in document.section("caveats").blocks[0].text
    again = abm.Study.load(tmp_path / "out/scenario.toml").run(tmp_path / "out", workers=1)
    pd.testing.assert_frame_equal(again.resemblance(), results.resemblance())


def test_a_run_without_a_log_has_nothing_to_resemble():
    scenario = abm.Scenario(duration=1)
    for each in (abm.Model(scenario), abm.Study(scenario, replicates=1).run(workers=1)):
        with pytest.raises(abm.InputError, match=r"data\.interactions"):
            each.resemblance()


def test_the_dashboard_changes_the_values_that_the_file_gave(path):
    from tests.visualizations.dashboard.sessions import do, session_of

    session = session_of(**{"data.interactions": path, "dimensions": 3, "creators.count": 60})
    assert session.run.model.settings.policy.repeats is False
    do(session, "step", ("set policy.repeats", "true"), ("set users.like_sharpness", "3"), "step")
    settings = session.run.model.settings
    assert (settings.policy.repeats, settings.users.like_sharpness) == (True, 3)
