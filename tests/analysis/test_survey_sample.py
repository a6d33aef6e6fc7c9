"""Each replicate draws its users from a survey, and intervals keep the survey's own error."""

import numpy as np
import pytest

import abm

ANSWERS = np.random.default_rng(0).integers(1, 8, 60).astype(float)


def scenario(count, **keys):
    users = {"positions": ANSWERS, "count": count}
    return abm.Scenario(duration=1, axes=["x"], users=users, data={"position_range": [1, 7]}).with_settings(
        keys
    )


@pytest.mark.parametrize("count", [20, 240])
def test_the_interval_of_a_mean_is_the_surveys_whatever_the_count(count):
    means = abm.Study(scenario(count, **{"users.rate": 0}), replicates=80).run(workers=1).means()
    row = means.query("measure == 'user_mean[x]' and summary == 'final'").iloc[0]
    assert (row["high"] - row["low"]) / 2 == pytest.approx(2 * ANSWERS.std() / np.sqrt(60), rel=0.25)


def test_replicates_draw_other_people_and_arms_the_same():
    first, again, second = (
        abm.Model(scenario(25, **{"policy.beta": beta}), replicate=replicate)
        for beta, replicate in ((1, 0), (5, 0), (1, 1))
    )
    assert first.tastes.tolist() == again.tastes.tolist() != second.tastes.tolist()
    assert [user.taste[0] for user in first.users] == [
        ANSWERS[int(user.id.split()[0])] for user in first.users
    ]


def test_a_checkpoint_keeps_who_was_drawn(tmp_path):
    model = abm.Model(scenario(25), replicate=3)
    model.save(tmp_path / "run")
    assert [user.id for user in abm.Model.load(tmp_path / "run").users] == [user.id for user in model.users]


def test_a_folder_does_not_mix_the_whole_survey_with_draws_of_the_usual_count(tmp_path):
    abm.Study(scenario(None)).run(tmp_path, workers=1)
    assert abm.Study.load(tmp_path / "scenario.toml").scenario.users.count is None
    with pytest.raises(abm.InputError, match="different study"):
        abm.Study(scenario(100)).run(tmp_path, workers=1)


@pytest.mark.parametrize(
    "keys", [{"friends.file": "ties.csv"}, {"interventions": [abm.at(0, {"users.rate": 0}, who=["3"])]}]
)
def test_what_needs_the_same_people_in_every_run_is_refused(keys):
    with pytest.raises(abm.InputError, match=r"users\.count"):
        scenario(25, **keys)
