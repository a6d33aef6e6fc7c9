import numpy as np
import pytest

import abm
from tests.abm.runs import everybody, exposures, finished, small


@pytest.mark.parametrize(
    ("mode", "duration", "every", "times"),
    [
        ("rounds", 25, 10, [0, 10, 20, 25]),
        ("rounds", 3, None, [0, 1, 2, 3]),
        ("rounds", 300, None, list(range(0, 301, 3))),
        ("rounds", 5, 50, [0, 5]),
        ("continuous", 0.35, 0.1, [0, 0.1, 0.2, 0.3, 0.35]),
        ("continuous", 0.7, None, [round(0.007 * n, 3) for n in range(101)]),
    ],
)
def test_the_times_of_the_records(mode, duration, every, times):
    assert small(mode=mode, duration=duration, record={"every": every}).run()["time"].tolist() == times


def test_a_snapshot_holds_every_agent_as_it_was():
    model = small(record={"snapshots": [7, 0]})
    model.run_until(7)
    vectors, exposure = everybody(model), exposures([*model.users, *model.creators])
    table = finished(model).snapshots
    assert table["time"].unique().tolist() == [0, 7]
    taken = table[table["time"] == 7]
    assert taken["kind"].tolist() == ["user"] * 12 + ["creator"] * 7
    assert taken["id"].tolist() == [*map(str, range(12)), *map(str, range(7))]
    np.testing.assert_array_equal(np.stack(taken["vector"]), vectors)
    np.testing.assert_array_equal(taken["exposure"], exposure)


@pytest.mark.parametrize(("count", "times"), [(0, []), (1, [20]), (3, [0, 10, 20])])
def test_a_number_of_snapshots_is_spread_over_the_run(count, times):
    assert finished(small(record={"snapshots": count})).snapshots["time"].unique().tolist() == times


def test_a_measure_of_ones_own_is_a_column():
    model = small(record={"measures": {"visits": lambda model: sum(model.users.get("exposure"))}})
    assert model.run()["visits"].tolist() == [0, 120, 240]


def test_a_measure_of_ones_own_can_build_on_the_others():
    own = {
        "gap": lambda model: model.measures()["polarization"] - model.measures()["like_rate"],
        "open": lambda model: model.state == "neither",
    }
    history = small(record={"measures": own}).run()
    np.testing.assert_array_equal(history["gap"], history["polarization"] - history["like_rate"])
    assert history["open"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"polarization": lambda model: 0}, "'polarization' is already a column"),
        ({"time": lambda model: 0}, "'time' is already a column"),
        ({"mine": lambda model: model.tastes}, "'mine' must return one number"),
        ({"mine": lambda model: None}, "'mine' must return one number"),
    ],
)
def test_a_faulty_measure_is_named(measures, message):
    with pytest.raises(abm.InputError, match=message):
        small(record={"measures": measures})
