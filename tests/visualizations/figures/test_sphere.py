import io

import numpy as np
import pytest
from PIL import Image

import abm
from abm.visualizations.figures.sphere import MOST_DRAWN, sphere_figure, write_sphere_gif


def snapshots(**settings):
    model = abm.Model(abm.Scenario(duration=300, record={"snapshots": 7}).with_settings(settings))
    model.run()
    return model.snapshots


def dots(panel):
    return [np.asarray(each.get_offsets()) for each in panel.collections[:2]]


def test_four_times_are_drawn_and_two_camps_end_left_and_right():
    figure = sphere_figure({"$x_$ <b>": snapshots()})
    figure.savefig(io.BytesIO())
    assert [panel.get_title() for panel in figure.axes] == ["Time 0", "Time 100", "Time 200", "Time 300"]
    assert figure.axes[0].get_ylabel() == "$x_$ <b>"
    users, creators = dots(figure.axes[-1])
    assert (len(users), len(creators)) == (100, 50)
    assert abs(users[:, 0]).min() > 0.99
    assert "sample" not in figure.get_supxlabel()


def test_frozen_agents_keep_their_places_and_a_sample_is_announced():
    figure = sphere_figure({"a": snapshots(**{"users.count": 1500, "users.rate": 0, "duration": 6})})
    first, last = dots(figure.axes[0])[0], dots(figure.axes[-1])[0]
    assert len(first) == MOST_DRAWN
    assert first == pytest.approx(last)
    assert "sample" in figure.get_supxlabel()


def test_groups_have_their_own_keys_and_rows_may_differ_in_shape():
    grouped = snapshots(duration=1, dimensions=1)
    grouped["group"] = ["_few" if kind == "user" else None for kind in grouped["kind"]]
    figure = sphere_figure({"a": grouped, "b": snapshots(duration=6), "none": grouped[:0]})
    assert [text.get_text() for text in figure.legends[0].texts] == ["Users", "Users: _few", "Creators"]
    assert sum(panel.get_visible() for panel in figure.axes) == 2 + 4


def test_the_gif_has_a_frame_for_each_time(tmp_path):
    write_sphere_gif({"a": snapshots(duration=4), "b": snapshots(duration=2)}, tmp_path / "sphere.gif")
    with Image.open(tmp_path / "sphere.gif") as gif:
        assert gif.n_frames == 5


def test_with_no_snapshots_the_message_names_the_setting():
    with pytest.raises(abm.InputError, match=r"record\.snapshots"):
        sphere_figure({"a": snapshots(**{"duration": 1, "record.snapshots": 0})})


def test_every_row_has_the_same_plane():
    figure = sphere_figure({"a": snapshots(), "b": snapshots(**{"policy.top_k": 2})})
    assert dots(figure.axes[0])[0] == pytest.approx(dots(figure.axes[4])[0])
