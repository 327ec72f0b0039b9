"""The tuned cell against the paper's equations, written out literally."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from phonvis.data.schema import END, PAD
from phonvis.nn.clipped_gru import ClippedGRU
from phonvis.nn.encoders import RecurrentEncoder
from phonvis.nn.prefix_tree import PrefixTree

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def literal(cell, xs):
    w_z, w_r, w_c = cell.input_weight.chunk(3)
    u_z, u_r, u_c = cell.state_weight.chunk(3)
    b_z, b_r, b_c = cell.bias.chunk(3)
    h, states = cell.initial, []
    for x in xs:
        z = 1 / (1 + torch.exp(-cell.slope * (w_z @ x + u_z @ h + b_z)))
        r = 1 / (1 + torch.exp(-cell.slope * (w_r @ x + u_r @ h + b_r)))
        c = torch.relu(w_c @ x + u_c @ (r * h) + b_c).clamp(max=cell.clip)
        h = (1 - z) * h + z * c
        states.append(h)
    return torch.stack(states)


def shaken(module):
    """Biases and h0 start at zero, which would hide a fault in them."""
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.ndim == 1:
                parameter += 0.3 * torch.randn_like(parameter)
    return module


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize(
    ("hidden", "dtype", "tolerance"), [(7, torch.float64, 1e-11), (256, torch.float32, 2e-4)]
)
def test_values_and_gradients_follow_the_equations(device, one_hot, hidden, dtype, tolerance):
    torch.manual_seed(0)
    cell = shaken(ClippedGRU(hidden, hidden, slope=3.75, clip=0.6)).to(device, dtype)
    # Rows that part early and late, a repeated row, and one that is the start of another.
    spelt = ["3453", "6", "345566436", "3453", "436543", "345", "4366"]
    rows = [torch.tensor(list(map(int, row)), device=device) for row in spelt]
    tree = PrefixTree.of(pad_sequence(rows, batch_first=True), torch.tensor(list(map(len, rows))))
    assert len(tree.tokens) == len({row[:end] for row in spelt for end in range(1, len(row) + 1)})
    vectors = (torch.eye(hidden) if one_hot else torch.randn(7, hidden)).to(device, dtype).requires_grad_()
    states = cell(tree.tokens if one_hot else vectors[tree.tokens], tree)
    ours = torch.cat([states[path[: len(row)]] for path, row in zip(tree.paths, rows, strict=True)])
    expected = torch.cat([literal(cell, vectors[row]) for row in rows])
    torch.testing.assert_close(ours, expected, atol=tolerance, rtol=tolerance)

    leaves = [*cell.parameters(), *([] if one_hot else [vectors])]
    direction = torch.randn_like(ours)
    gradients = [torch.autograd.grad(states, leaves, direction) for states in (ours, expected)]
    torch.testing.assert_close(*gradients, atol=10 * tolerance, rtol=tolerance)


def test_initialisation_is_the_papers():
    cell = ClippedGRU(12, 12, 3.75, 5)
    for gate in (*cell.input_weight.chunk(3), *cell.state_weight.chunk(3)):
        torch.testing.assert_close(gate @ gate.T, 1.1**2 * torch.eye(12), atol=1e-5, rtol=0)
    assert not cell.bias.any() and not cell.initial.any()


@pytest.mark.parametrize("residual", [True, False])
def test_higher_layers_add_their_input_outside_the_recurrence(residual):
    torch.manual_seed(0)
    encoder = shaken(RecurrentEncoder("phones", 9, 6, 3, "paper", residual, 3.75, 5)).double()
    tokens = torch.tensor([[4, 8, 3, 3, END]])
    below = torch.eye(9).double()[tokens[0]]
    for index, states in enumerate(encoder.states(tokens, torch.tensor([5]))):
        below = literal(encoder.layers[index], below) + (below if index and residual else 0)
        torch.testing.assert_close(states.tokens[0], below)
        torch.testing.assert_close(states.utterance[0], below[-1])
    assert index == 2


@pytest.mark.parametrize("cell", ["paper", "gru", "lstm"])
@pytest.mark.parametrize("unit", ["phones", "words"])
def test_a_batch_gives_the_states_and_gradients_of_its_rows_alone(unit, cell):
    torch.manual_seed(0)
    encoder = shaken(RecurrentEncoder(unit, 6, 8, 3, cell, True, 3.75, 5)).double()
    rows = [torch.tensor([*torch.randint(3, 5, (n,)), END]) for n in torch.randint(0, 9, (40,)).tolist()]
    tokens, lengths = pad_sequence(rows, batch_first=True), torch.tensor(list(map(len, rows)))
    together = list(encoder.states(tokens, lengths))[-1].tokens[tokens != PAD]
    alone = [list(encoder.states(row[None], torch.tensor([len(row)])))[-1].tokens[0] for row in rows]
    torch.testing.assert_close(together, torch.cat(alone))
    with torch.no_grad():
        torch.testing.assert_close(encoder(tokens, lengths), torch.stack([states[-1] for states in alone]))
    with pytest.raises(ValueError, match="no tokens"):
        encoder(tokens, lengths - lengths.min())
    leaves, direction = list(encoder.parameters()), torch.randn_like(together)
    torch.testing.assert_close(
        *(torch.autograd.grad(states, leaves, direction) for states in (together, torch.cat(alone)))
    )
