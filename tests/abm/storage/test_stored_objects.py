"""PyTorch's objects in an archive."""

import numpy as np
import pytest

import abm
from abm.storage.archive import read_archive, write_archive
from abm.storage.objects import put_together

pytestmark = pytest.mark.torch
FORMAT = {"kind": "test", "version": 1}


def stored_and_read(state, folder):
    write_archive(folder / "state", state, **FORMAT)
    return read_archive(folder / "state", **FORMAT)


def test_a_network_goes_on_training_with_its_optimizer_and_schedule(tmp_path):
    import torch
    from torch import nn

    layers = (
        nn.Linear(4, 4),
        nn.BatchNorm1d(4),
        nn.TransformerEncoderLayer(4, 2, 8, 0),
        nn.LayerNorm(4),
        nn.GRU(4, 4),
    )
    network = nn.Sequential(*layers[:4], layers[0], layers[4])  # one layer stands twice
    optimizer = torch.optim.Adam(network.parameters())
    state = {
        "network": network,
        "optimizer": optimizer,
        "schedule": torch.optim.lr_scheduler.StepLR(optimizer, 1),
    }
    inputs = torch.randn(6, 4)

    def step(state):
        state["optimizer"].zero_grad()
        state["network"](inputs)[0].square().sum().backward()
        state["optimizer"].step()
        state["schedule"].step()
        return state["network"].state_dict()

    step(state)
    loaded = stored_and_read(state, tmp_path)
    assert loaded["network"][0] is loaded["network"][4]
    for _ in range(2):
        torch.testing.assert_close(step(loaded), step(state), rtol=0, atol=0)


def test_tensors_and_generators_come_back_as_they_were(tmp_path):
    import torch

    tensors = [torch.tensor(1.5, dtype=torch.bfloat16), torch.eye(3).to_sparse(), torch.tensor([True])]
    state = {"tensors": tensors, "torch": torch.Generator().manual_seed(3), "numpy": np.random.default_rng(3)}
    loaded = stored_and_read(state, tmp_path)
    torch.testing.assert_close(loaded["tensors"], tensors)
    assert (
        len({(torch.rand(1, generator=x["torch"]).item(), x["numpy"].random()) for x in (state, loaded)}) == 1
    )


def test_what_cannot_be_stored_is_named(tmp_path):
    import torch

    hooked, traced = torch.nn.Linear(1, 1), torch.fx.symbolic_trace(torch.nn.Linear(1, 1))
    hooked.register_forward_hook(lambda *_: None)
    for network, message in (
        (hooked, r"test\.network\._forward_hooks.*a function"),
        (traced, r"test\.network, a Linear"),
    ):
        with pytest.raises(abm.InputError, match=message):
            stored_and_read({"network": network}, tmp_path)


@pytest.mark.parametrize(
    "forged",
    [
        ("module", ["os", "system", {}]),
        ("module", ["torch.fx.graph_module", "GraphModule", {}]),
        ("activation", ["torch", "load"]),
    ],
)
def test_a_file_cannot_name_other_code(forged, tmp_path, monkeypatch):
    forgeries = [forged]
    monkeypatch.setattr("abm.storage.archive.taken_apart", lambda value: forgeries.pop())
    with pytest.raises(abm.InputError, match=r"Import that class|damaged"):
        stored_and_read({"network": object()}, tmp_path)


def test_a_stock_module_is_found_where_it_lives_now_beside_a_namesake():
    import torch

    stock = abm.TwoTower
    namesake = type("TwoTower", (torch.nn.Module,), {})
    assert type(put_together("module", ["abm.recommenders.two_tower", "TwoTower", {}])) is stock
    assert type(put_together("module", [namesake.__module__, "TwoTower", {}])) is namesake
