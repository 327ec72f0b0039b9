"""Train the networks with which `segmental` finds words, and write their weights.

    python -m benchmarks.train_networks LOCALES phonvis/em/words/networks.npz

The package's weights came from the translations of five campaigns of The Battle for Wesnoth (Debian's
wesnoth-1.16-httt, -utbs, -dm, -tsg and -trow; LOCALES is their `locale` folder).
`training_texts.py` says what is made of them.
"""

import argparse
import pickle
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from scipy.special import expit

from benchmarks.training_texts import Rows, draw_texts
from phonvis.em.words.drafts import DRAFTS, fit_draft
from phonvis.em.words.evidence import N_LANGUAGE_FEATURES, Evidence
from phonvis.em.words.network import Network, save_networks
from phonvis.em.words.text import Text

ROUNDS = 5
UNITS = 96
# How many gaps a round learns from in a text of each kind. Invented languages are easy, and captions few.
GAPS_PER_TEXT = {"real": 10_000, "chatter": 10_000, "captions": 15_000, "invented": 3_000, "prefixed": 20_000}
# Texts with class prefixes are learned from only in this round and later ones.
PREFIXES_FROM = 4
STEPS = 5_000
BATCH_SIZE = 1_024
LEARNING_RATE = 0.008
WEIGHT_DECAY = 1e-4
# Noise on the features that describe a whole text, in standard deviations, or they would identify it.
LANGUAGE_NOISE = 0.5


@dataclass
class Example:
    """One text. Its evidence and features wait on disk: those of all texts take 7 GB."""

    evidence_file: Path
    features_file: Path
    inner: np.ndarray  # for each gap, whether it lies inside an utterance
    is_cut: np.ndarray  # for each inner gap
    guess: np.ndarray
    n_gaps: int
    first_round: int = 1


def prepare(kind: str, rows: Rows, path: Path) -> Example:
    ids: dict[str, int] = {}
    distinct = {tuple(ids.setdefault(phone, len(ids)) for word in row for phone in word): row for row in rows}
    text = Text([np.array(phones) for phones in distinct])
    is_cut = np.isin(text.inner, np.cumsum([len(word) for row in distinct.values() for word in row]))
    evidence = Evidence(text, [fit_draft(text, draft).astype(np.float32) for draft in DRAFTS])
    path.write_bytes(pickle.dumps(evidence))
    n_gaps = min(GAPS_PER_TEXT[kind], 2 * len(is_cut))
    first_round = PREFIXES_FROM if kind == "prefixed" else 1
    guess = evidence.first_guess()
    return Example(path, path.with_suffix(".npy"), ~text.is_edge, is_cut, guess, n_gaps, first_round)


def fit_network(features: np.ndarray, is_cut: np.ndarray) -> Network:
    """It learns on standardised features, and is returned with that folded into its first layer."""
    mean, deviation = features.mean(axis=0, dtype=float), features.std(axis=0) + 1e-3
    features -= mean
    features /= deviation
    inputs, targets = torch.from_numpy(features), torch.from_numpy(is_cut).float()
    hidden, output = torch.nn.Linear(inputs.shape[1], UNITS), torch.nn.Linear(UNITS, 1)
    parameters = [*hidden.parameters(), *output.parameters()]
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, STEPS)
    for _ in range(STEPS):
        rows = torch.randint(len(inputs), (BATCH_SIZE,))
        batch = inputs[rows]
        batch[:, :N_LANGUAGE_FEATURES] += LANGUAGE_NOISE * torch.randn(BATCH_SIZE, N_LANGUAGE_FEATURES)
        log_odds = output(hidden(batch).relu())[:, 0]
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(log_odds, targets[rows]).backward()
        optimizer.step()
        schedule.step()
    # Decay leaves unused weights so small that arithmetic on them is slow.
    weights, biases, output_weights, output_bias = (
        torch.nn.functional.hardshrink(parameter.detach(), 1e-6).numpy() for parameter in parameters
    )
    weights = weights.T / deviation[:, None]
    return Network(weights, (biases - mean @ weights).astype(np.float32), output_weights[0], output_bias[0])


def train_round(number: int, examples: list[Example], random: np.random.Generator) -> Network:
    """Fit a network to the examples' guesses, and revise those by it."""
    inputs, targets = [], []
    for example in examples:
        evidence = pickle.loads(example.evidence_file.read_bytes())
        features = evidence.features(example.guess).astype(np.float16)
        np.save(example.features_file, features)
        drawn = random.choice(len(features), example.n_gaps if number >= example.first_round else 0)
        inputs.append(features[drawn])
        targets.append(example.is_cut[drawn])
    network = fit_network(np.concatenate(inputs, dtype=np.float32), np.concatenate(targets))
    for example in examples:
        example.guess[example.inner] = expit(
            network.log_odds(np.load(example.features_file).astype(np.float32))
        )
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("locales", "output"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    random = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        texts = draw_texts(arguments.locales)
        examples = [prepare(kind, rows, Path(folder, str(i))) for i, (kind, rows) in enumerate(texts)]
        networks = []
        for number in range(1, ROUNDS + 1):
            networks.append(train_round(number, examples, random))
            save_networks(networks, arguments.output)
            wrong = np.mean([np.mean((e.guess[e.inner] > 0.5) != e.is_cut) for e in examples])
            print(f"Round {number}: {wrong:.2%} of the training texts' gaps are wrong.", flush=True)


if __name__ == "__main__":
    main()
