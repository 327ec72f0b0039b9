"""The transformer encoder, against its equations."""

import math

import pytest
import torch
from corpora import toy_settings
from torch.nn.functional import layer_norm

import phonvis
from phonvis.data.schema import END, FIRST, PAD
from phonvis.nn.transformer import TransformerEncoder

WIDTH = 8
HEADS = 2


def encoder(causal):
    torch.manual_seed(0)
    return TransformerEncoder(12, WIDTH, layers=2, heads=HEADS, expansion=2, dropout=0, causal=causal)


def turned(vector, position):
    pairs = []
    for index, (x, y) in enumerate(vector.view(-1, 2)):
        angle = position / 10_000 ** (2 * index / len(vector))
        pairs += [x * math.cos(angle) - y * math.sin(angle), x * math.sin(angle) + y * math.cos(angle)]
    return torch.stack(pairs)


def literal_block(block, stream, causal):
    """One utterance, one position and one head at a time."""
    queries, keys, values = block.before_attention(stream).view(len(stream), 3, HEADS, -1).unbind(1)
    rows = []
    for now in range(len(stream)):
        seen, heads = range(now + 1 if causal else len(stream)), []
        for head in range(HEADS):
            query = turned(queries[now, head], now)
            scores = torch.stack([query @ turned(keys[then, head], then) for then in seen])
            heads.append((scores / math.sqrt(WIDTH / HEADS)).softmax(0) @ values[list(seen), head])
        rows.append(torch.cat(heads))
    stream = stream + block.after_attention(torch.stack(rows))
    return stream + block.feed_forward(stream)


@pytest.mark.parametrize("causal", [True, False])
def test_each_layers_states_follow_the_equations_whatever_the_padding(causal):
    network, lengths = encoder(causal), torch.tensor([3, 6])
    tokens = torch.tensor([[5, 7, END, PAD, PAD, PAD], [9, 5, 5, 6, 8, END]])
    layers = list(network.states(tokens, lengths))
    assert len(layers) == network.depth == 2 and network.looks_ahead != causal
    for row, length in enumerate(lengths):
        stream = network.embedding(tokens[row, :length])
        for block, layer in zip(network.blocks, layers, strict=True):
            stream = literal_block(block, stream, causal)
            torch.testing.assert_close(layer.tokens[row, :length], layer_norm(stream, [WIDTH]))
            torch.testing.assert_close(layer.utterance[row], layer.tokens[row, length - 1])
    torch.testing.assert_close(network(tokens, lengths), layers[-1].utterance)


@pytest.mark.parametrize("causal", [True, False])
def test_in_2000_phones_only_an_encoder_that_looks_ahead_sees_a_later_change(causal):
    network = encoder(causal)
    tokens = torch.randint(FIRST, 12, (1, 2001)).repeat(2, 1)
    tokens[0, 1900:], tokens[1, 1900:], tokens[:, -1] = FIRST, FIRST + 1, END
    with torch.no_grad():
        *_, top = network.states(tokens, torch.tensor([2001, 2001]))
    assert torch.allclose(top.tokens[0, :1900], top.tokens[1, :1900], atol=1e-5) == causal
    assert top.utterance.isfinite().all() and not torch.allclose(*top.utterance, atol=1e-3)


def test_a_width_that_the_heads_cannot_share_is_refused():
    with pytest.raises(phonvis.UserError, match=r"model.hidden=20 .* multiple of 8"):
        phonvis.train("run", "phon_transformer", "table", toy_settings(model__hidden=20))
