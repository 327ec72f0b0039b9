"""A corpus's way through the front ends for speech: synthesis, the frozen encoder, and a recogniser."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phonvis.data.corpus import Corpus
from phonvis.data.speech.encoder import DEFAULT_ENCODER, SpeechEncoder
from phonvis.data.speech.frames import Recordings
from phonvis.data.speech.recognition import Listening, Recognition
from phonvis.data.text.transcriber import Transcriber
from phonvis.errors import UserError


@dataclass
class Hearing:
    """The first four fields are the data's settings."""

    encoder_name: str
    layer: int | None
    speaking_rates: Sequence[int]
    recognizer: Path | None  # Whoever loads the data opens it, since data knows no models.
    encoder: SpeechEncoder | None = None  # Once recordings have been heard.
    listening: Listening | None = None  # Once a recogniser has given them phones.
    _device: str = "cpu"
    _voice: str | None = None  # If the speech is synthetic.

    def follow(self, recognition: Recognition, own: Transcriber) -> Transcriber:
        """Read text and recordings as the recogniser did, or its phones would not be the transcripts'."""
        theirs = recognition.transcriber
        if own.language not in (None, theirs.language) or own.inventory not in ((), theirs.inventory):
            raise UserError(
                f"data.recognizer={self.recognizer} learned from data.language={theirs.language}. "
                "Give this run the same data.language and data.inventory."
            )
        self.layer = self.layer or recognition.speech.layer
        if self.encoder_name == DEFAULT_ENCODER:
            self.encoder_name = recognition.speech.name
        SpeechEncoder.named(self.encoder_name, self.layer).check_same(recognition.speech)
        return theirs

    def synthesise(self, corpus: Corpus, voice: str) -> None:
        """Each split has its own voices, so draw the splits first."""
        from phonvis.data.speech.synthesis import synthesise  # It imports the libraries for sound.

        self._voice = voice
        synthesise(corpus, voice, self.speaking_rates)

    def give_frames(self, corpus: Corpus, device: str) -> None:
        """They take the place of the inputs' phones. Long recordings become several utterances."""
        self.encoder, self._device = SpeechEncoder.named(self.encoder_name, self.layer), device
        recordings = Recordings(corpus.utterances, self.encoder)
        recordings.attach_frames(device)
        corpus.utterances = recordings.utterances
        for utterance in corpus.utterances:
            utterance.input.phones, utterance.input.recognized = (), False

    def give_phones(self, corpus: Corpus, recognition: Recognition) -> None:
        self.listening = Listening(recognition, corpus.utterances)
        corpus.notes += self.listening.give_phones(corpus.utterances)

    def hear_for_scoring(self, corpus: Corpus) -> None:
        """No row is fitted any more, so none keeps its transcript or a voice of training."""
        if self._voice:
            self.synthesise(corpus, self._voice)
            self.give_frames(corpus, self._device)
            if self.listening:
                self.listening = Listening(self.listening.recognition, corpus.utterances)
        if self.listening:
            corpus.notes += self.listening.recognise(corpus.utterances)
