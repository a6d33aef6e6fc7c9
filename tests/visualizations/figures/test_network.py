import io

import pytest

import abm
from abm.visualizations.figures.network import network_figure


def graphs(**settings):
    small = {"duration": 6, "users": {"count": 20}, "creators": {"count": 8}, "record": {"graphs": 2}}
    model = abm.Model(abm.Scenario(**small).with_settings(settings))
    model.run()
    return [model.graph(*span) for span in model.graph_windows]


def test_the_first_and_last_graphs_are_drawn_with_every_edge():
    run = graphs()
    figure = network_figure({"$x_$": run, "empty": graphs(**{"users.activity": 0})})
    figure.savefig(io.BytesIO())
    early, late, empty, _ = figure.axes
    assert early.get_title("left").startswith("$x_$, time 0 to 2") and "time 4 to 6" in late.get_title("left")
    assert len(late.collections[0].get_segments()) == run[-1].size()
    assert "nothing was shown" in empty.get_title("left")
    assert "sample" not in late.get_title("left")


def test_a_large_graph_is_drawn_from_a_sample_and_says_so():
    figure = network_figure({"large": graphs(**{"users.count": 900, "duration": 2})})
    assert len(figure.axes[0].collections[1].get_offsets()) == 200
    assert "sample" in figure.axes[0].get_title("left")


def test_with_no_graphs_the_message_names_the_setting():
    with pytest.raises(abm.InputError, match=r"record\.graphs"):
        network_figure({"a": []})
