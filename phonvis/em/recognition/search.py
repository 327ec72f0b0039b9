"""The likeliest phones, given a CTC model's output and a language model: a beam search over prefixes."""

import numpy as np
from numba import njit

from phonvis.data.schema import END, FIRST, PAD

BLANK = PAD
BEAM = 16
CANDIDATE_RANGE = 7.0  # A phone is tried at a frame if its log-probability is within this of the best.
HASH_FACTOR = 1_000_003


@njit(cache=True)
def best_phones(
    heard: np.ndarray, expected: np.ndarray, next_state: np.ndarray, weight: float, bonus: float
) -> np.ndarray:
    """`heard` is frames × symbols, and the next two are a `LanguageModel`'s tables.

    A string scores its CTC log-probability, `weight` times the language model's, and `bonus` for each phone.
    """
    frames, symbols = heard.shape
    room = BEAM * (symbols + 1)
    # Of each prefix: the log-probability of its paths that end in a blank, and of those that end in a phone.
    in_blank, in_phone = np.full(room, -np.inf), np.full(room, -np.inf)
    hashes, states, lasts = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros(room, np.int64)
    # At each frame, where each prefix was in the beam before, and the phone that it added, if any.
    origins, added = np.zeros((frames, BEAM), np.int64), np.zeros((frames, BEAM), np.int64)
    sources = np.arange(room)
    in_blank[0], states[0], size = 0.0, next_state[0, END], 1
    for frame in range(frames):
        scores, count = heard[frame], size
        after_blank, after_any = in_blank[:size].copy(), np.logaddexp(in_blank[:size], in_phone[:size])
        for prefix in range(size):
            sources[prefix] = prefix
            in_blank[prefix] = after_any[prefix] + scores[BLANK]
            in_phone[prefix] += scores[lasts[prefix]]
        least = scores.max() - CANDIDATE_RANGE
        for phone in range(FIRST, symbols):
            if scores[phone] < least:
                continue
            for prefix in range(size):
                score = (after_blank[prefix] if phone == lasts[prefix] else after_any[prefix]) + scores[phone]
                score += weight * expected[states[prefix], phone] + bonus
                longer = hashes[prefix] * HASH_FACTOR + phone
                for other in range(size):
                    if hashes[other] == longer:
                        in_phone[other] = np.logaddexp(in_phone[other], score)
                        break
                else:
                    in_blank[count], in_phone[count], sources[count] = -np.inf, score, prefix
                    hashes[count], lasts[count] = longer, phone
                    states[count] = next_state[states[prefix], phone]
                    count += 1
        kept = np.arange(count)
        if count > BEAM:
            kept = np.argsort(-np.maximum(in_blank[:count], in_phone[:count]))[:BEAM]
        origins[frame, : len(kept)] = sources[kept]
        added[frame, : len(kept)] = np.where(kept < size, BLANK, lasts[kept])
        size = len(kept)
        in_blank[:size], in_phone[:size] = in_blank[kept], in_phone[kept]
        hashes[:size], states[:size], lasts[:size] = hashes[kept], states[kept], lasts[kept]

    totals = np.logaddexp(in_blank[:size], in_phone[:size])
    for prefix in range(size):
        totals[prefix] += weight * expected[states[prefix], END]
    best, path = totals.argmax(), np.empty(frames, np.int64)
    for frame in range(frames - 1, -1, -1):
        path[frame], best = added[frame, best], origins[frame, best]
    return path[path != BLANK]
