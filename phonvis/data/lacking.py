"""Refusing a corpus that lacks what a model needs, before any slow work."""

from collections.abc import Sequence

from phonvis.data.schema import Needs
from phonvis.data.utterance import Utterance
from phonvis.errors import UserError


def check_corpus(utterances: Sequence[Utterance], name: str, needs: Needs, concepts: str) -> None:
    """`name` is the corpus's, for messages, and `concepts` is the setting of data.concepts."""
    if not utterances:
        raise UserError(f"{name} holds no utterances.")
    if needs.features and not any(u.source.image for u in utterances):
        raise UserError(f"This model learns from images, and {name} names none. Add an image column.")
    reads_concepts = needs.concepts and concepts == "annotated"
    if reads_concepts and not any(u.source.concepts or u.source.translation for u in utterances):
        raise UserError(
            f"This model aligns phones to concepts, and {name} has none. "
            "Give a table a concepts or translation column, or add data.concepts=imagenet or none."
        )
    if needs.concepts and concepts == "none" and not needs.works_alone:
        raise UserError(
            "data.concepts=none: this model finds no words without concepts. Try model=segmental."
        )
    if needs.unit == "words" and not any(u.source.text or u.reference.word_ends for u in utterances):
        raise UserError(f"This model reads words, and {name} has neither text nor | between words.")


def check_speakable(utterances: Sequence[Utterance], name: str, has_voice: bool) -> None:
    """For a model of speech and a corpus with no recordings."""
    if not (has_voice and any(u.source.text for u in utterances)):
        raise UserError(
            f"This model learns from recordings, and {name} names none. Add an audio column. "
            "For synthetic speech, give it text, and data.language= with an eSpeak voice."
        )
