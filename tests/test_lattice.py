"""The parts of phon_contrastive."""

import math
from itertools import combinations

import pytest
import torch
from corpora import toy_rows
from torch.nn.utils.rnn import pad_sequence

from phonvis.data.schema import END, FIRST
from phonvis.nn.ensemble import HubCorrection, Siblings
from phonvis.nn.image_head import ImageHead
from phonvis.nn.lattice import Lattice
from phonvis.nn.lattice_encoder import GAIN_SCALE, UNLIKELY, LatticeEncoder


def encode(phones):
    return torch.tensor([*(FIRST + ord(phone) - ord("a") for phone in phones.replace("|", "").split()), END])


@pytest.fixture(scope="module")
def lattice():
    fitted = Lattice(1000, 6)
    fitted.fit([pad_sequence([encode(row["phones"]) for row in toy_rows(400)], batch_first=True)])
    return fitted


def test_a_pieces_probability_is_its_share_of_all_cuts(lattice):
    tokens = encode("m b w a n a m t i")
    entries, found = (part[0] for part in lattice(tokens[None]))
    expected = torch.zeros(9, 6, dtype=torch.float64)
    total = 0
    for inner in (cut for count in range(9) for cut in combinations(range(1, 9), count)):
        pieces = [(end - 1, end - start - 1) for start, end in zip((0, *inner), (*inner, 9), strict=True)]
        if all(size < 6 and entries[at, size] < lattice.size for at, size in pieces):
            weight = math.exp(sum(lattice.scores[entries[piece]] for piece in pieces))
            total += weight
            for piece in pieces:
                expected[piece] += weight
    torch.testing.assert_close(found[:9].double(), expected / total, atol=1e-5, rtol=0)


def test_the_lattice_finds_the_toy_languages_words(lattice):
    likely = lattice(encode("p a k a h u y u n d e g e")[None])[1][0, :-1] > 0.5
    assert likely.nonzero().tolist() == [[3, 3], [7, 3], [12, 4]]


def test_a_substring_is_marked_by_its_place(lattice):
    torch.manual_seed(0)
    encoder = LatticeEncoder(lattice, 1, 4, 4, 0, 0, opening=5)
    (member,) = encoder.members
    early, late = 1 + GAIN_SCALE * member.gains.data.normal_()[:, 0]
    tokens = torch.stack([encode("p a k a n d e g e"), encode("n d e g e p a k a")])
    expected = torch.zeros(2, 4)
    entries, chances = lattice(tokens)
    for row, at, size in (chances > UNLIKELY).nonzero().tolist():
        entry, share = entries[row, at, size], math.exp(-at / 5)
        weight = (chances[row, at, size] - UNLIKELY) * lattice.rarity[entry]
        expected[row] += weight * member.embedding[entry] * (share * early + (1 - share) * late)
    lengths = torch.tensor([10, 10])
    torch.testing.assert_close(encoder.utterances(tokens, lengths)[0], expected)
    torch.testing.assert_close(next(encoder.states(tokens, lengths))[1], expected)


@pytest.mark.parametrize(("least", "power"), [(0, 0.5), (-1, 1)])
def test_only_features_that_are_never_negative_are_rooted(least, power):
    features = torch.rand(20, 3, generator=torch.Generator().manual_seed(0)) * 4 + least
    head = ImageHead(3, 2, 1, 2, 2, 0, 0)
    head.fit([features])
    torch.testing.assert_close(head.mean, torch.nn.functional.normalize(features**power).mean(0))


def test_siblings_are_the_images_earlier_captions():
    siblings = Siblings(1)
    assert siblings(torch.tensor([[1.0], [2], [4]]), torch.tensor([0, 0, 1])).tolist() == [[0], [0], [0]]
    assert siblings(torch.tensor([[8.0], [16]]), torch.tensor([0, 5])).tolist() == [[3], [0]]
    siblings.forget()
    assert siblings(torch.tensor([[1.0]]), torch.tensor([0])).tolist() == [[0]]


def test_the_hub_correction_lies_inside_the_cosine():
    torch.manual_seed(0)
    hubs, (bank, captions, images) = HubCorrection(4, 9, 0.2, 0.9), torch.randn(3, 5, 4)
    hubs.remember(bank)
    hubness = 0.9 * 0.2 * (torch.cosine_similarity(images[:, None], bank, 2) / 0.2).exp().mean(1).log()
    torch.testing.assert_close(
        torch.cosine_similarity(hubs.captions(captions), hubs.images(images)),
        (torch.cosine_similarity(captions, images) - hubness) / 2,
    )
