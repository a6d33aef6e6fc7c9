"""A forked, a resumed and an unbroken run give the same numbers."""

import copy
import json
import math

import numpy as np
import pandas as pd
import pytest

import abm
from tests.abm.runs import MODES, Arbitrary, CreatorSpy, assert_same_run, edges, everybody, finished, small


class Moody(abm.User):
    def __init__(self, model, row):
        super().__init__(model, row)
        self.mood, self.seen = model.rng.random(), []

    def next_taste(self, creator):
        self.seen.append(creator.row)
        return self.taste + self.mood * creator.style / len(self.seen)

    def step(self):
        self.mood = 0.5 * (self.mood + self.random.random())


def shake(model):
    model.memory["shakes"] = model.memory.get("shakes", 0) + 1
    model.user(model.memory["shakes"]).taste = model.rng.normal(size=4)


def visits(model):
    return sum(model.users.get("exposure"))


CODE = [Moody, CreatorSpy, Arbitrary, shake, visits, math.tanh]


def busy(mode):
    """Something of every kind is pending or under way in the middle of this run."""
    return small(
        abm.at(2, {"policy.beta": 6}, ramp=12),
        abm.at(1, {"creators.banned": True}, who={"top": 1}, every=6, lasts=4),
        abm.at(0, shake, every=5),
        abm.at(3, {"users.agent": Moody}, who=[0, 1, 2]),
        abm.at(4, {"recommender.kind": Arbitrary, "users.impact": math.tanh}, who=0.4, until=16),
        abm.at(6, {"creators.agent": CreatorSpy, "creators.activity": 0.3}, who=[2, 3]),
        abm.when("visits", {"policy.top_k": 3}, above=150, check_every=2),
        abm.when("like_rate", {"users.activity": 0.5}, above=0.7, check_every=3, lasts=4),
        mode=mode,
        policy={"diversity": 0.1},
        recommender={"kind": "popularity", "retrain_every": 5, "window": 8},
        attack={"kind": "bandwagon", "start": 3, "end": 17, "repost_every": 4, "budget": 0.2, "targets": 2},
        record={"every": 4, "graphs": 8, "measures": {"visits": visits}},
    )


def resumed(model, path, code=()):
    model.save(path)
    return abm.Model.load(path, code=code)


@pytest.mark.parametrize("mode", MODES)
def test_forked_resumed_and_unbroken_runs_agree(mode, tmp_path):
    unbroken, model = finished(busy(mode)), busy(mode)
    copies = []
    for time in (0, 7 if mode == "rounds" else 7.3, 15):
        model.run_until(time)
        copies += [model.fork(), resumed(model, tmp_path / "run.npz", CODE)]
    shown = edges(unbroken, 0, 20)
    for other in map(finished, [model, *copies]):
        assert_same_run(other, unbroken)
        pd.testing.assert_frame_equal(other.events, unbroken.events)
        pd.testing.assert_frame_equal(other.snapshots, unbroken.snapshots, check_exact=True)
        np.testing.assert_array_equal(edges(other, 0, 20), shown)
        assert (other.memory, other.user(1).seen) == (unbroken.memory, unbroken.user(1).seen)
        assert (other.time, other.steps, other.running) == (20, 20, False)


@pytest.mark.parametrize("mode", MODES)
def test_changes_by_hand_go_into_a_checkpoint(mode, tmp_path):
    model = small(mode=mode, replicate=3)
    model.run_until(4)
    model.set({"policy.beta": math.inf, "policy.top_k": np.int64(3)}, who=0.5)
    model.creator(1).remove(), model.user(2).remove()
    model.user(3).activity, model.user(4).note = 0.25, {"kept": [1, "two"]}
    other = resumed(model, tmp_path / "run.npz")
    assert_same_run(finished(other), finished(model))
    assert (len(other.agents), other.user(3).activity, other.user(4).note) == (18, 0.25, {"kept": [1, "two"]})


def test_a_large_run_resumes_with_other_threads(tmp_path):
    model = small(users={"count": 9000}, duration=2)
    model.step()
    model.save(tmp_path / "run.npz")
    assert_same_run(finished(abm.Model.load(tmp_path / "run.npz", threads=2)), finished(model))


@pytest.mark.torch
def test_the_two_tower_model_goes_on_training_as_if_unbroken(tmp_path):
    recommender = {"kind": "two_tower", "epochs": 2, "retrain_epochs": 1, "retrain_every": 6, "warm_up": 20}
    model = small(recommender=recommender, policy={"beta": 6})
    model.run_until(8)
    for other in (model.fork(), resumed(model, tmp_path / "run.npz"), model):
        assert_same_run(finished(other), finished(small(recommender=recommender, policy={"beta": 6})))


@pytest.mark.parametrize(("mode", "copier"), [("rounds", copy.deepcopy), ("continuous", abm.Model.fork)])
def test_nothing_done_to_a_fork_reaches_its_parent(mode, copier):
    model = busy(mode)
    model.run_until(8)
    twin = copier(model)
    twin.set({"policy.top_k": 1})
    twin.creator(0).remove()
    twin.user(1).seen.append(0)
    twin.tastes = -twin.tastes
    twin.run()
    assert_same_run(finished(model), finished(busy(mode)))
    assert not np.allclose(everybody(twin), everybody(model))


def test_an_agent_kept_in_an_attribute_is_the_twins_own_in_a_fork_and_cannot_be_saved(tmp_path):
    model = small()
    model.user(0).favourite = model.creator(1)
    twin = model.fork()
    assert twin.user(0).favourite is twin.creator(1)
    with pytest.raises(abm.InputError, match=r"Cannot store .*favourite, a Creator"):
        model.save(tmp_path / "run.npz")
    assert not list(tmp_path.iterdir())


def test_a_model_cannot_be_forked_in_the_middle_of_a_step():
    with pytest.raises(abm.InputError, match="middle of a step"):
        small(abm.at(1, lambda model: model.fork())).run()


def test_a_checkpoint_holds_no_code_and_names_what_it_needs(tmp_path):
    with pytest.raises(abm.InputError, match=r"code=\[shake\]"):
        resumed(small(abm.at(5, shake)), tmp_path / "run.npz")
    with np.load(tmp_path / "run.npz", allow_pickle=False) as arrays:
        assert not any(arrays[name].dtype.hasobject for name in arrays)


@pytest.fixture
def checkpoint(tmp_path):
    small().save(tmp_path / "run.npz")
    return tmp_path / "run.npz"


def rewrite(path, change):
    with np.load(path) as stored:
        arrays = dict(stored)
    header = json.loads(arrays.pop("header").tobytes())
    change(header, arrays)
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(version=999), "format 999. Upgrade DualDrift"),
        (lambda header, arrays: header.update(version=999, state=None), "format 999. Upgrade DualDrift"),
        (lambda header, arrays: header.update(kind="recommender"), "holds a recommender, not a checkpoint"),
        (lambda header, arrays: arrays.popitem(), "damaged"),
        (lambda header, arrays: header["state"]["items"].pop(), "damaged"),
    ],
)
def test_a_newer_foreign_or_incomplete_checkpoint_is_refused(checkpoint, change, message):
    rewrite(checkpoint, change)
    with pytest.raises(abm.InputError, match=message):
        abm.Model.load(checkpoint)


def test_a_cut_or_overwritten_checkpoint_is_refused(checkpoint):
    whole, taste = checkpoint.read_bytes(), small().tastes[0].tobytes()
    for damaged in (b"", b"time,polarization\n", whole[: len(whole) // 2], whole.replace(taste, taste[::-1])):
        checkpoint.write_bytes(damaged)
        with pytest.raises(abm.InputError, match="damaged"):
            abm.Model.load(checkpoint)


def test_a_flipped_bit_anywhere_is_refused_or_harmless(checkpoint):
    whole, start, refused = checkpoint.read_bytes(), everybody(small()), 0
    # The zip's own directory is at the end, and no checksum covers it.
    for place in (*range(0, len(whole), len(whole) // 20), *range(len(whole) - 90, len(whole))):
        checkpoint.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(everybody(abm.Model.load(checkpoint)), start)
        except abm.InputError:
            refused += 1
    assert refused > 20


def test_a_missing_file_and_an_unwritable_place_are_named(checkpoint):
    with pytest.raises(abm.InputError, match=r"Cannot read .*absent\.npz"):
        abm.Model.load(checkpoint.with_name("absent.npz"))
    with pytest.raises(abm.InputError, match="Cannot write"):
        small().save(checkpoint / "inside a file.npz")


def test_namesakes_are_told_apart_or_asked_for_by_key(tmp_path):
    def rule(held):
        return lambda a: np.ravel(held)[0] * a

    path = tmp_path / "run.npz"
    for one, other in ((rule(1), rule(-1)), (rule([1]), rule([-1]))):
        model = small(users={"impact": one}, creators={"impact": other})
        by_key = resumed(model, path, {"users.impact": one, "creators.impact": other})
        assert (by_key.settings.users.impact, by_key.settings.creators.impact) == (one, other)
        with pytest.raises(abm.InputError, match=r'code=\{"users.impact": …, "creators.impact": …\}'):
            abm.Model.load(path, code=[one])
    with pytest.raises(abm.InputError, match="by key"):
        abm.Model.load(path, code=[one, other])
    model = resumed(small(users={"impact": rule(1)}, creators={"impact": rule(2)}), path, [rule(2), rule(1)])
    assert (model.settings.users.impact(1), model.settings.creators.impact(1)) == (1, 2)
