from types import SimpleNamespace

import msgspec
import pytest
import torch

from limner.model.folder import read_model
from limner.model.network import Network
from limner.training.objectives import Objectives


@pytest.mark.parametrize("temperature", [0.5, 2.0])
def test_captions_are_sampled_as_often_as_their_gradient_assumes(temperature, trained):
    model = read_model(trained)
    changes = {"training": {"self_critical_temperature": temperature}}
    model.config = msgspec.structs.replace(
        model.config, settings=model.config.settings.changed(changes)
    )
    torch.manual_seed(0)
    network, photos = Network(model).eval().requires_grad_(False), 400
    for parameter in network.parameters():
        parameter += 0.05 * torch.randn_like(parameter)
    network.embedding.weight *= 0.3  # A network that is sure of itself would hide a difference.
    objectives = Objectives(model, network, SimpleNamespace(train=[]), None, [])
    shapes = model.config.features.items()
    features = {name: torch.randn(shape).expand(photos, *shape) for name, shape in shapes}
    context = network.encode(features, network.see(features))
    samples = objectives._sample(context, photos)
    firsts = torch.tensor([[*sample, model.lexicon.end][0] for own in samples for sample in own])
    likeliest = int(firsts.mode().values)
    _, costs = objectives._costs([[[likeliest]]] * photos, context, temperature)
    share = float((firsts == likeliest).float().mean())
    assert share < 0.97
    assert share == pytest.approx(float((-costs[0, 0]).exp()), abs=0.04)
