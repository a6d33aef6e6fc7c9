import pytest

from abm.visualizations.dashboard.views.attack import findings
from abm.visualizations.dashboard.views.topics import topics
from tests.visualizations.dashboard.sessions import do, field, seen, session_of, table, words

LEARNING = {"recommender.kind": "popularity", "attack.targets": 2, "record.impressions": True}


def test_the_button_and_the_topic_follow_the_attack_from_before_its_start_to_after_its_end():
    assert field(session_of(), "attack")["disabled"]
    assert "Attack" not in topics(session_of(**LEARNING).run)
    session = session_of(**LEARNING, **{"attack.kind": "random", "attack.start": 2, "attack.end": 4})
    labels = []
    for _ in range(6):
        labels.append(field(session, "attack")["label"].split()[0])
        assert "Attack" in topics(session.run)
        do(session, "step")
    assert labels == ["Cancel", "Cancel", "Cancel", "Stop", "Start", "Start"]


def test_an_attack_starts_at_once_whatever_its_timetable_beside_a_twin_without_it():
    session = session_of(**LEARNING, **{"attack.start": 99})
    do(session, ("plan attack.budget", 1), ("attack", True))
    assert "have not posted yet" in findings(session.run)[0]
    do(session, "step")
    assert session.run.model.events["action"].tolist() == ["set", "start"]
    assert "20 fake accounts" in session.run.model.events["change"][1]
    assert session.run.twin.model.events.empty
    assert "has not been retrained" in findings(session.run)[0]
    do(session, ("attack", False), "step")
    assert session.run.model.events["action"].tolist()[2:] == ["set", "end"]
    assert findings(session.run)[0].startswith("The attack has ended.")


def test_a_weak_attack_names_its_targets_against_the_twin_and_says_why():
    session = session_of(**LEARNING)
    do(session, ("attack", True), ("rounds", 20), "step")
    tree = seen(session, "Measures")
    logs = [each.model.impressions().query("time >= 10") for each in session.run.tracked_models]
    lines = table(tree, "The targets")
    assert [int(line[0]) for line in lines] == session.run.main.targets.tolist()
    for name, *shares in lines:
        assert shares == [f"{(log['creator'] == name).mean():.1%}" for log in logs]
    # Two accounts have posted twice for two targets.
    for reason in ("weak attack", "has 8 fake likes", "With β = 1 and no top-k"):
        assert reason in words(tree)


def test_under_top_k_a_weak_attack_says_how_far_down_its_targets_are():
    session = session_of(**LEARNING, **{"policy.top_k": 2})
    do(session, ("attack", True), ("rounds", 20), "step")
    scores = session.run.model.platform.scores([0])[0]
    place = 1 + (scores > scores[session.run.main.targets].max()).sum()
    assert place > 2 and f"best target is in place {place} of 8" in findings(session.run)[-1]


def test_a_strong_attack_is_not_called_weak():
    session = session_of(**LEARNING, **{"policy.beta": 2, "users.count": 100, "creators.count": 50})
    do(session, ("plan attack.budget", 1), ("attack", True), ("rounds", 30), "step")
    (verdict,) = findings(session.run)
    assert verdict.startswith("The targets have") and "weak" not in verdict


@pytest.mark.parametrize(
    ("action", "caveat"),
    [
        (("set policy.beta", 3), "also differs in policy.beta"),
        ("fork unattacked", "has learned from them too"),
    ],
)
def test_a_twin_that_is_no_clean_control_says_so(action, caveat):
    session = session_of(**LEARNING)
    do(session, ("attack", True), ("rounds", 11), "step", action, "confirm", "step")
    assert caveat in " ".join(findings(session.run))
