import json
import math

import numpy as np
import pytest

from abm.errors import InputError
from abm.evaluation.experiment import evaluate
from abm.recommenders.stock.popularity import Popularity


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Item i of 0 to 59 has 4 likers below 49, then 3, and 1 from 55 on. Ann and Bob like only `own`."""
    monkeypatch.chdir(tmp_path)
    lists = [f"fan{fan} " + " ".join(map(str, range(count))) for fan, count in enumerate([60, 55, 55, 49])]
    (tmp_path / "train.txt").write_text("\n".join([*lists, "ann own", "bob own"]))
    (tmp_path / "test.txt").write_text("bob 30 new own\nann 2\nstranger 0\n")
    save_attack("push.json", ["59"], [["59", "gone"], *[["59"]] * 4])
    return tmp_path


def save_attack(name, targets, profiles):
    with open(name, "w") as file:  # noqa: PTH123
        json.dump({"target_items": targets, "fake_users": dict(enumerate(profiles))}, file)


def run(**arguments):
    return evaluate("train.txt", **{"test": "test.txt", "recommenders": ["popularity"], **arguments})


def spy_on(logs):
    class Spy(Popularity):
        def fit(self, feedback, seed):
            logs.append(feedback)
            super().fit(feedback, seed)

    return Spy


def test_a_case_worked_on_paper(folder):
    table = run(attacks=["push.json"])
    assert list(table) == [
        "recommender",
        "attack",
        "seed",
        "recall@20",
        "ndcg@20",
        "t_hr@50",
        "t_ndcg@50",
        "split",
    ]
    # Ann finds her item third, and fourth once the target leads. Bob finds neither of his. The target is
    # 60th for both, and the three fans who lack it have under 50 items left, so it is in their lists.
    assert table["split"].tolist() == ["file", "file"]
    clean, attacked = table.drop(columns="split").to_numpy().tolist()
    fans = (2 / math.log2(1 + 6) + 1 / math.log2(1 + 12)) / 5
    assert clean == pytest.approx(["popularity", "none", 0, 1 / 2, 1 / 2 / 2, 3 / 5, fans])
    assert attacked == pytest.approx(["popularity", "push.json", 0, 1 / 2, 1 / math.log2(5) / 2, 1, 1])
    assert table.attrs["notes"][-3:] == (
        "test.txt: left out 1 row of users with no training rows.",
        "test.txt: left out 1 row also in the training file.",
        "push.json: left out 1 fake like of items not in the data.",
    )


def test_every_combination_runs_and_attacks_share_their_targets(folder):
    logs = []
    settings = {"seed": 5, "attack": {"budget": 0.5, "targets": ["58"], "profile_length": 4}}
    table = run(
        recommenders=["popularity", spy_on(logs)], attacks=["random", "bandwagon"], seeds=2, settings=settings
    )
    assert len(table.drop_duplicates(["recommender", "attack", "seed"])) == len(table) == 2 * 3 * 2
    assert set(table["seed"]) == {5, 6}
    assert [log.user_count for log in logs] == [6, 9, 9] * 2
    assert [int((log.creators[log.users >= 6] == 58).sum()) for log in logs] == [0, 3, 3] * 2
    assert not np.array_equal(logs[1].creators, logs[4].creators)


def test_validation_never_touches_the_test_part(tmp_path):
    def save(latest):
        rows = [f"{user},{item},1,{item}" for user in "ab" for item in range(8)]
        rows += [f"{user},{item},{latest},{item}" for user in "ab" for item in (8, 9)]
        (tmp_path / "log.csv").write_text("\n".join(["user,item,liked,time", *rows]))
        return tmp_path / "log.csv"

    logs = []
    evaluate(save(1), recommenders=[spy_on(logs)])
    tables = [evaluate(save(latest), recommenders=[spy_on(logs)], validation=True) for latest in (0, 1)]
    assert [set(log.creators) for log in logs] == [set(range(8)), set(range(6)), set(range(6))]
    assert tables[0].equals(tables[1])


def test_the_test_file_takes_the_training_file_s_rule_for_likes(tmp_path):
    (tmp_path / "train.csv").write_text("user,item,rating\na,x,5\nb,y,4\n")
    (tmp_path / "test.csv").write_text("user,item,rating\na,y,2\nb,x,1\n")
    with pytest.raises(InputError, match="test part has no like"):
        evaluate(tmp_path / "train.csv", test=tmp_path / "test.csv", recommenders="popularity")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"recommenders": ["pamcf"]}, "Did you mean 'pamacf'"),
        ({"recommenders": ["oracle"]}, "not a recommender that learns"),
        ({"attacks": ["bandwagen"]}, "Did you mean 'bandwagon'"),
        ({"attacks": ["none.json"]}, "Check the path"),
        ({"attacks": ["push.json"], "settings": {"attack.targets": ["1"]}}, "other targets"),
        ({"settings": {"attack.targets": ["059"]}}, "'059' is not in the data"),
        ({"settings": {"attack.targets": 99}}, r"attack\.targets is 99"),
        ({"settings": {"attack.kind": "file"}}, r"attack\.file"),
        ({"settings": {"policy.beta": 2}}, r"policy\.beta has no part"),
        ({"seeds": 0}, "seeds"),
        ({"test": "train.txt"}, "in the training file too"),
    ],
)
def test_mistakes_get_a_message(folder, arguments, message):
    with pytest.raises(InputError, match=message):
        run(**arguments)


@pytest.mark.torch
def test_learned_recommenders_beat_popularity_where_taste_decides(tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{u},{u % 6 * 25 + i}" for u in range(120) for i in rng.choice(25, 15, replace=False)]
    (tmp_path / "log.csv").write_text("\n".join(["user,item", *rows]))
    table = evaluate(tmp_path / "log.csv")
    recall = table.set_index("recommender")["recall@20"]
    assert recall["popularity"] < 0.3
    assert recall[["two_tower", "bpr", "apr", "pamacf"]].min() > 0.8
    assert evaluate(tmp_path / "log.csv", recommenders="pamacf")["ndcg@20"][0] == table["ndcg@20"].iloc[-1]


def returning(change):
    class Own(Popularity):
        def embeddings(self):
            return change(*super().embeddings())

    return Own


def with_first(value, matrix):
    return np.vstack([np.full_like(matrix[:1], value), matrix[1:]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda users, items: (with_first(np.nan, users), items), "not finite"),
        (lambda users, items: (users, with_first(np.inf, items)), "not finite"),
        (lambda users, items: (users * 1e200, items * -1e200), "too large"),
        (lambda users, items: (np.float32(users * 1e30), np.float32(items * 1e30)), "too large"),
        (lambda users, items: (users[1:], items), r"shape \(6, width\) and \(62, width\), not \(5, 1\)"),
        (lambda users, items: (np.vstack([users, users]), items), r"not \(12, 1\)"),
        (lambda users, items: (users, items[:-1]), r"and \(61, 1\)"),
        (lambda users, items: (items, users), r"not \(62, 1\) and \(6, 1\)"),
        (lambda users, items: (users, np.hstack([items, items])), r"and \(62, 2\)"),
        (lambda users, items: (users[:, :0], items[:, :0]), r"not \(6, 0\)"),
        (lambda users, items: (users[:, 0], items[:, 0]), r"not \(6,\)"),
        (lambda users, items: (1, 2), r"not \(\) and \(\)"),
        (lambda users, items: (users * 1j, items), "real numbers"),
        (lambda users, items: users @ items.T, "two dense arrays"),
        (lambda users, items: None, "two dense arrays"),
    ],
)
def test_embeddings_that_cannot_be_ranked_are_refused(folder, change, message):
    with pytest.raises(InputError, match=f"^Own.*{message}"):
        run(recommenders=[returning(change)])


def test_under_an_attack_the_fake_accounts_need_embeddings_too(folder):
    with pytest.raises(InputError, match=r"shape \(11, width\)"):
        run(recommenders=[returning(lambda users, items: (users[:6], items))], attacks=["push.json"])


@pytest.mark.torch
@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_tensors_give_the_numbers_of_arrays(folder, dtype, requires_grad):
    import torch

    options = {"dtype": getattr(torch, dtype), "requires_grad": requires_grad}
    own = returning(lambda *sides: [torch.tensor(side, **options) for side in sides])
    arrays, tensors = run(recommenders=["popularity", own]).drop(columns="recommender").to_numpy().tolist()
    assert tensors == arrays
