import socket

import pytest

import abm
from abm.cli.serve import serve


def test_a_port_in_use_is_refused_with_the_option_to_change():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(abm.InputError, match=r"in use.*--port"),
    ):
        serve(port=taken.getsockname()[1])


def test_a_fault_in_the_scenario_shows_before_anything_is_served():
    with pytest.raises(abm.InputError, match=r"policy\.beta"):
        serve(assignments=["policy.beta=-1"], port=0)
