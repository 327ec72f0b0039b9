"""The cell's numba kernels, against torch in float64. `test_cell.py` holds both to the equations."""

import copy
import platform

import pytest
import torch

from phonvis.nn import fused
from phonvis.nn.clipped_gru import ClippedGRU
from phonvis.nn.prefix_tree import PrefixTree

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="the kernels need Linux on x86"
)


def layer_and_inputs(rows, width, units):
    torch.manual_seed(0)
    cell = ClippedGRU(width, units, slope=3.75, clip=5)
    with torch.no_grad():
        cell.bias.normal_(std=0.3)
        cell.initial.normal_(std=0.3)
    tree = PrefixTree.of(torch.randint(3, 9, (rows, 12)), torch.randint(1, 13, (rows,)))
    return cell, torch.randn(len(tree.tokens), width), tree


def states_and_gradients(cell, inputs, tree):
    inputs = inputs.clone().requires_grad_()
    states = cell(inputs, tree)
    direction = torch.arange(states.numel()).view_as(states) % 7 - 3
    return states, *torch.autograd.grad(states, [inputs, *cell.parameters()], direction.to(states.dtype))


def test_the_kernels_take_only_what_they_can_run():
    assert fused.suits(torch.zeros(256))
    assert not any(map(fused.suits, [torch.zeros(64), torch.zeros(200), torch.zeros(256).double()]))
    with torch.autocast("cpu", torch.bfloat16):
        assert not fused.suits(torch.zeros(256))


@pytest.mark.parametrize(("rows", "width", "units"), [(1, 5, 128), (260, 70, 384)])
def test_any_sizes_agree_with_torch(rows, width, units):
    """The larger has more nodes and gates than a block is deep, and inputs that fill no whole panel."""
    cell, inputs, tree = layer_and_inputs(rows, width, units)
    assert rows == 1 or len(inputs) > 1024
    ours = states_and_gradients(cell, inputs, tree)
    exact = states_and_gradients(copy.deepcopy(cell).double(), inputs.double(), tree)
    for found, expected in zip(ours, exact, strict=True):
        assert (found - expected).abs().max() < 1e-5 * expected.abs().max()


def test_no_result_depends_on_the_number_of_threads():
    """One of three threads gets none of the two panels."""
    arguments, threads = layer_and_inputs(20, 128, 128), torch.get_num_threads()
    alone = states_and_gradients(*arguments)
    try:
        torch.set_num_threads(3)
        together = states_and_gradients(*arguments)
    finally:
        torch.set_num_threads(threads)
    assert all(map(torch.equal, alone, together))


def test_gates_are_right_to_rounding_at_any_size():
    """With no weights, no initial state and a candidate of 1, the state is the update gate."""
    cell, inputs, tree = layer_and_inputs(1, 5, 256)
    sums = torch.cat([torch.linspace(-20, 20, 252), torch.tensor([-1e30, 1e30, -torch.inf, torch.inf])])
    with torch.no_grad():
        for parameter in cell.parameters():
            parameter.zero_()
        cell.bias[:256], cell.bias[512:] = sums, 1
        expected = (3.75 * sums).double().sigmoid()
        torch.testing.assert_close(cell(inputs, tree)[0].double(), expected, rtol=3e-7, atol=1e-34)


@pytest.mark.parametrize("gate", range(3))
def test_a_diverged_weight_shows_in_the_state(gate):
    cell, inputs, tree = layer_and_inputs(1, 5, 128)
    with torch.no_grad():
        cell.bias[gate * 128] = torch.nan
        assert cell(inputs, tree)[0].isnan().any()


def test_inputs_of_the_wrong_size_are_refused():
    cell, inputs, tree = layer_and_inputs(4, 64, 128)
    for wrong in (inputs[1:], inputs[:, 1:]):
        with pytest.raises(ValueError, match="of width 64"):
            cell(wrong, tree)
