"""The matrix products, with oneDNN's private operators and without them."""

import pytest
import torch

from phonvis.nn import onednn, product

needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="torch has no oneDNN")


@pytest.fixture(autouse=True)
def untried(monkeypatch):
    monkeypatch.setattr(product, "INSTRUCTIONS", "AVX512")
    onednn.works.cache_clear()
    yield
    onednn.works.cache_clear()


def check_against_torch(rows, inputs, outputs):
    torch.manual_seed(0)
    sizes = [(2, rows, inputs), (outputs, inputs), outputs]
    x, weight, bias = leaves = [torch.randn(size, requires_grad=True) for size in sizes]
    results = [function(*leaves) for function in (product.linear, torch.nn.functional.linear)]
    direction = torch.randn_like(results[0])
    gradients = [torch.autograd.grad(result, leaves, direction) for result in results]
    reused = product.times(weight, torch.float32, rows, bias)(x[0].detach())
    for ours, theirs in (results, gradients, (reused, results[1][0])):
        torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("instructions", ["AVX512", "AVX2", "DEFAULT"])
@pytest.mark.parametrize("shape", [(40, 800, 700), (1100, 26, 52), (3, 5, 2)])
def test_linear_equals_torchs_with_either_product(monkeypatch, instructions, shape):
    monkeypatch.setattr(product, "INSTRUCTIONS", instructions)
    check_against_torch(*shape)


@needs_onednn
def test_onednn_is_chosen_only_where_it_was_seen_to_gain(monkeypatch):
    large, small = torch.empty(1024, 1024), torch.empty(96, 96)
    assert product.prefers_onednn(large, torch.float32, 0)
    assert not product.prefers_onednn(small, torch.float32, 40)
    assert not product.prefers_onednn(large, torch.bfloat16, 0)
    monkeypatch.setattr(product, "INSTRUCTIONS", "DEFAULT")  # As on Apple silicon.
    assert not product.prefers_onednn(large, torch.float32, 40)


def changed(operator, change):
    def call(*arguments):
        if change == "signature":
            raise RuntimeError("expected at most 2 arguments")
        result = operator(*arguments)
        return (result[0].flip(0),) if isinstance(result, tuple) else torch.zeros(result.shape)

    call.default = call
    return None if change == "missing" else call


@needs_onednn
@pytest.mark.parametrize("change", ["missing", "signature", "result"])
@pytest.mark.parametrize(
    "name",
    ["mkldnn._linear_pointwise", "mkldnn._reorder_linear_weight", "aten.mkldnn_linear_backward_weights"],
)
def test_plain_torch_takes_over_from_an_operator_that_has_changed(monkeypatch, name, change):
    space, name = name.split(".")
    operators = getattr(torch.ops, space)
    monkeypatch.setattr(operators, name, changed(getattr(operators, name), change))
    assert not onednn.works(torch.float32)
    check_against_torch(40, 300, 700)


def test_trying_the_operators_draws_none_of_the_runs_random_numbers():
    before = torch.get_rng_state()
    onednn.works(torch.float32)
    assert torch.equal(torch.get_rng_state(), before)
