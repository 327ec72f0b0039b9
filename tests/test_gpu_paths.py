"""What a GPU would meet, as far as a CPU can show it: float16, and attention in large pieces."""

import numpy as np
import pytest
import torch
from test_grounding import GROUNDING, built
from torch.overrides import TorchFunctionMode

from phonvis.nn.attention import GPU_PIECE, Attention


@pytest.mark.parametrize("model", [*GROUNDING, "nmt_time", "nmt_concept"])
def test_float16_gives_about_the_loss_and_gradients_of_float32(model, monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # Its LSTM needs a processor with float16.
    network, data = built(model)
    batch, found = data.fitted_rows().batch(np.arange(32)), []
    for mixed in (False, True):
        with torch.autocast("cpu", torch.float16, enabled=mixed):
            loss = network.loss(batch)
        gradients = torch.autograd.grad(loss, list(network.encoder.parameters()))
        found.append((loss.item(), torch.cat([gradient.flatten() for gradient in gradients])))
    (loss, gradient), (mixed_loss, mixed_gradient) = found
    assert mixed_loss == pytest.approx(loss, rel=0.01) and not torch.equal(gradient, mixed_gradient)
    assert torch.cosine_similarity(gradient, mixed_gradient, dim=0) > 0.99


class Largest(TorchFunctionMode):
    numbers = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.numbers = max(self.numbers, result.numel())
        return result


def test_attention_over_a_large_gallery_takes_bounded_memory_off_the_cpu():
    with torch.device("meta"):  # All at once, this would be 20 GB.
        attention, queries, keys = Attention(512), torch.empty(20_000, 512), torch.empty(500, 512)
    with Largest() as largest:
        assert attention.over_one(queries)(keys).shape == (20_000, 500)
    assert GPU_PIECE / 2 < largest.numbers <= GPU_PIECE
