"""Training on a GPU, against the same training on the CPU."""

import numpy as np
import pytest

import abm

torch = pytest.importorskip("torch")
pytestmark = [pytest.mark.torch, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


class EqualSizes(abm.PamaCF):
    def perturbation_sizes(self, *arguments):
        return super().perturbation_sizes(*arguments) * 0.5


class OwnLoss(abm.BPR):
    def loss(self, *arguments):
        return super().loss(*arguments) * 2


CASES = [{"kind": kind} for kind in ("bpr", "apr", "pamacf", "denoised_bpr", EqualSizes, OwnLoss)]
CASES.append({"kind": "pamacf", "backbone": "lightgcn"})


def model_on(device, settings):
    return abm.Model(abm.Scenario(recommender=settings | {"device": device}))


def scores(model):
    users, creators = model.platform.recommender.embeddings()
    return (users @ creators.T).ravel()


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_it_learns_the_same_scores(settings):
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    on_gpu, on_cpu = (scores(model_on(device, settings)) for device in ("cuda", "cpu"))
    assert torch.cuda.max_memory_allocated() > held
    assert np.corrcoef(on_gpu, on_cpu)[0, 1] > 0.999


@pytest.mark.parametrize("settings", CASES, ids=str)
def test_a_fork_and_a_checkpoint_train_on(settings, tmp_path):
    model = model_on("cuda", settings)
    model.save(tmp_path / "run")
    first, copies = (
        scores(model),
        [model.fork(), abm.Model.load(tmp_path / "run", code=[EqualSizes, OwnLoss])],
    )
    for each in (model, *copies):
        each.run_for(model.settings.recommender.retrain_every + 1)
    assert not np.allclose(scores(model), first)
    for each in copies:
        assert np.corrcoef(scores(each), scores(model))[0, 1] > 0.999
