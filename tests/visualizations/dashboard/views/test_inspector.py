import numpy as np
import pytest

from tests.visualizations.dashboard.sessions import card, do, seen, session_of, table, words
from tests.visualizations.dashboard.views.test_views import InTurn

SLATES = {"policy.slate": 3, "users.follow_chance": 0.5, "record.impressions": True}
TITLES = ["Pulp Fiction (1994)", "Matrix, The (1999)", "Matrix Reloaded, The (2003)", "Amélie (2001)"]


def test_a_single_slot_has_the_exact_softmax():
    session = session_of()
    do(session, "step", ("inspect users", "4"))
    weights = np.exp(session.run.model.styles @ session.run.model.tastes[4])
    tree, chances = seen(session, "Inspector"), weights / weights.sum()
    assert table(tree, "Next visit") == [[str(n), f"{chances[n]:.1%}"] for n in np.argsort(-chances)]
    assert "estimated" not in words(tree)


def test_a_user_has_its_slates_what_it_made_of_each_slot_and_whom_it_follows():
    session = session_of(**SLATES)
    do(session, ("rounds", 5), "step", ("inspect users", "4"))
    model, tree = session.run.model, seen(session, "Inspector")
    log = model.impressions().query("user == '4'").sort_values(["time", "position"], ascending=[False, True])
    responses = np.where(log["liked"], "liked", np.where(log["consumed"], "disliked", "skipped"))
    expected = np.column_stack(
        [log["creator"], log["time"].astype(str), (log["position"] + 1).astype(str), responses]
    )
    assert [line[:4] for line in table(tree, "Recent feed")] == expected.tolist()
    assert {"liked", "skipped"} <= set(responses)
    assert [line[0] for line in table(tree, "Follows")] == [each.id for each in model.user(4).follows] != []
    assert "estimated" in words(card(tree, "Next visit"))
    assert all(chance.startswith("≈") for _, chance in table(tree, "Next visit"))


def test_a_creator_has_who_was_shown_it_who_consumed_it_and_its_followers():
    session = session_of(**SLATES)
    do(session, ("rounds", 5), "step", ("inspect creators", "2"), "more")
    model, tree = session.run.model, seen(session, "Inspector")
    log = model.impressions().query("creator == '2'").assign(shown=1)
    counts = log.groupby("user")[["shown", "consumed", "liked"]].sum()
    found = {line[0]: list(map(int, line[1:4])) for line in table(tree, "Recent audience")}
    assert found == dict(zip(counts.index, counts.to_numpy().tolist(), strict=True))
    assert f"{len(log)} impressions so far, of which {log['consumed'].sum()} were consumed" in words(tree)
    assert (
        [line[0] for line in table(tree, "Followers")]
        == [each.id for each in model.creator(2).followers]
        != []
    )


def test_an_agent_in_the_twin_opens_as_it_is_in_the_twin():
    session = session_of()
    do(session, "fork", ("set policy.top_k", 1), "step")
    for title, candidates in (("Untouched twin", 8), ("Your platform", 1)):
        dot = card(seen(session, "Space"), title).find(".//circle[@data-value='4']")
        do(session, (dot.get("data-act"), "4"))
        tree = seen(session, "Inspector")
        assert title in words(card(tree, "User 4")) and len(table(tree, "Next visit")) == candidates
        assert len(table(tree, "Recent feed")) == 1


def test_a_platform_with_its_own_recommend_shows_its_feed_and_claims_no_chances():
    session = session_of(**{"platform.agent": InTurn})
    do(session, ("rounds", 3), "step", ("inspect users", "4"))
    tree = seen(session, "Inspector")
    assert [line[0] for line in table(tree, "Recent feed")] == ["6", "5", "4"]
    assert "Unknown" in words(card(tree, "Next visit"))


@pytest.mark.parametrize(
    ("query", "rows"), [("pulp", [0]), ("AMELIE", [3]), ("the matrix", [1, 2]), ("Matrix, The (1999)", [1])]
)
def test_search_finds_words_of_a_name_on_either_side_and_lists_every_match(query, rows):
    session = session_of(**{"creators.count": 4})
    session.run.main.population("creators")._names = TITLES
    do(session, ("find", query))
    tree = seen(session, "Inspector")
    assert tree.find(".//section[@data-agent]").findtext("h3/span") == f"Creator {TITLES[rows[0]]}"
    if len(rows) > 1:
        assert table(tree, "2 matches") == [[TITLES[row], str(row)] for row in rows]


def test_an_id_hides_neither_a_title_nor_the_other_side():
    session = session_of(**{"creators.count": 4})
    session.run.main.population("creators")._names = ["2 (2007)", "Heat", "Quiz Show", "Up"]
    do(session, ("find", "2"))
    tree = seen(session, "Inspector")
    assert table(tree, "3 matches") == [["2", "2"], ["Creator", "Id"], ["Quiz Show", "2"], ["2 (2007)", "0"]]


def test_a_creator_who_is_in_every_slate_has_a_chance_of_100_percent():
    session = session_of(**{"policy.slate": 3, "policy.top_k": 3, "policy.beta": 2})
    for user in range(5):
        do(session, ("inspect users", user))
        assert [chance for _, chance in table(seen(session, "Inspector"), "Next visit")] == ["≈ 100.0%"] * 3
