"""Whether new data suits a saved model."""

import logging
from collections import Counter
from collections.abc import Sequence

from phonvis.data.images.features import ImageFeatures
from phonvis.data.schema import Schema, Vocabulary, count_tokens
from phonvis.data.speech.encoder import SpeechEncoder
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError, some

log = logging.getLogger(__name__)

LEAST_TO_REFUSE = 20  # Phones. In fewer, a share of unknown ones says little.


def check_features(schema: Schema, features: ImageFeatures | None) -> None:
    if not schema.feature_size or features is None:
        return
    trained, given = (name or "an .npz" for name in (schema.backbone, features.backbone))
    if features.size != schema.feature_size or (schema.backbone and features.backbone and trained != given):
        raise UserError(
            f"The model was trained on {schema.feature_size} features from {trained}, and these are "
            f"{features.size} from {given}. Set data.backbone or data.features to match."
        )
    if trained != given:
        log.warning(
            f"Training used features from {trained}, and these are from {given}: both must be one network's."
        )


def check_speech(schema: Schema, speech: SpeechEncoder | None) -> None:
    if schema.speech and speech:
        speech.check_same(schema.speech)


def check_symbols(schema: Schema, utterances: Sequence[Utterance]) -> None:
    if schema.unit == "frames":  # A recogniser times, and is scored on, transcripts that are not its input.
        counts = Counter(phone for u in utterances for phone in u.reference.phones if schema.symbols)
    else:
        counts = count_tokens((u.input for u in utterances), schema.unit)
    share, what = _unknown(counts, schema.vocabulary, "words" if schema.unit == "words" else "phones")
    if schema.unit == "phones" and share > 0.5 and counts.total() >= LEAST_TO_REFUSE:
        raise UserError(f"{what} Transcribe them as its training data was, with {some(schema.symbols, 8)}.")
    if share:
        log.warning(what)
    concepts = Counter(
        concept for u in utterances for concept in u.input.concepts or () if schema.concept_names
    )
    share, what = _unknown(concepts, schema.concepts, "concepts")
    if share:
        log.warning(what)
    if schema.espeak != (now := schema.transcriber.espeak_version):
        log.warning(
            f"The model learned from eSpeak {schema.espeak}, and this is {now}. Some phones may differ."
        )


def _unknown(counts: Counter[str], vocabulary: Vocabulary, kind: str) -> tuple[float, str]:
    unknown = [symbol for symbol, _ in counts.most_common() if symbol not in vocabulary.ids]
    share = sum(counts[symbol] for symbol in unknown) / max(1, counts.total())
    return share, f"{share:.1%} of the {kind} are unknown to the model: {some(unknown, 8)}."
