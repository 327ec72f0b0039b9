"""A phone recogniser that learns from a little transcribed speech, and from its own guesses at the rest."""

import copy
import math
from typing import Any

import numpy as np
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from phonvis.data.batching import Batch, Rows
from phonvis.data.schema import FIRST, Needs, Schema
from phonvis.data.speech.mixed_batches import MixedDataModule
from phonvis.data.speech.rows import FrameBatch
from phonvis.em.recognition import language_model
from phonvis.em.recognition.search import BLANK, best_phones
from phonvis.errors import checked
from phonvis.models.base import GradientModel, Model, Share, frozen
from phonvis.models.phone_timer import PhoneTimer
from phonvis.models.shares import in_shares
from phonvis.nn import augmentation
from phonvis.nn.frame_encoder import FrameEncoder, Steps

CLIPS_AT_ONCE = 16
MOST_TIMED_FRAMES = 90_000  # That the timer is fitted on.
BLANKS_A_PHONE = 5
GENTLE_STEPS = 200  # Over these, the corruption of frames grows from none.
LONGEST_AVERAGE_STEPS = 100
AVERAGED_SHARE = 0.1  # Of the steps so far, until that is the longest average.


class Listener(nn.Module):
    """From standardised frames to the log-probability of each phone, and of CTC's blank, at each."""

    def __init__(self, encoder: FrameEncoder, symbols: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.weight = nn.Parameter(
            torch.zeros(symbols, encoder.stride, encoder.width)
        )  # For each frame of a step.
        self.bias = nn.Parameter(torch.zeros(symbols))
        nn.init.normal_(self.weight, std=0.5 * encoder.width**-0.5)
        # Most frames are blank. A network that has to learn that first loses its sight of the phones.
        nn.init.constant_(self.bias[BLANK], math.log(BLANKS_A_PHONE * symbols))

    def forward(self, frames: Steps) -> Tensor:
        """batch × time × symbols"""
        steps, stride = self.encoder.steps(frames), self.encoder.stride
        scores = torch.einsum("tw,sfw->tfs", steps.values, self.weight).flatten(0, 1) + self.bias
        return Steps(scores.log_softmax(1), stride * steps.lengths).padded()


class PhoneLanguage(nn.Module):
    """The language model. A checkpoint keeps its text, which is far smaller than its tables."""

    def __init__(self, symbols: int, order: int) -> None:
        super().__init__()
        self.symbols, self.order = symbols, order
        self.set_extra_state(torch.from_numpy(language_model.text_of([])))

    def get_extra_state(self) -> Tensor:
        return self.text

    def set_extra_state(self, text: Tensor) -> None:
        self.text = text.cpu()
        self.tables = language_model.fit(self.text.numpy(), self.symbols, self.order)


class Recognizer(GradientModel):
    """The student is trained. The teacher, a running average of its weights, labels clips and recognises."""

    needs = Needs(unit="frames", transcripts=True, splits=("val",))
    scored_by = ("phone_errors",)
    datamodule = MixedDataModule

    @checked("model")
    def __init__(
        self,
        schema: Schema,
        *,
        lr: PositiveFloat,
        clip_norm: PositiveFloat | None,
        hidden: PositiveInt,
        layers: NonNegativeInt,
        kernel: PositiveInt,
        stride: PositiveInt,
        dropout: Share,
        stretch: Share,
        mixing: Share,
        masking: Share,
        frame_dropout: Share,
        self_training_from: NonNegativeInt | None,
        lm_order: PositiveInt,
        lm_weight: NonNegativeFloat,
        phone_bonus: float,
    ) -> None:
        super().__init__(schema, lr, clip_norm)
        assert schema.speech
        symbols, width = len(schema.vocabulary), schema.speech.width
        self.encoder: FrameEncoder = FrameEncoder(width, hidden, layers, kernel, stride, dropout)
        self.student = Listener(self.encoder, symbols)
        self.teacher = copy.deepcopy(self.student).requires_grad_(False)
        self.language, self.timer = PhoneLanguage(symbols, lm_order), PhoneTimer(symbols, width)
        self.stretch, self.corruption = stretch, (mixing, masking, frame_dropout)
        self.self_training_from, self.lm_weight, self.phone_bonus = self_training_from, lm_weight, phone_bonus

    def initialise(self, rows: Rows) -> None:
        self.encoder.initialise(rows.tokens)
        self.teacher.load_state_dict(self.student.state_dict())
        self.language.set_extra_state(torch.from_numpy(language_model.text_of(_transcribed(rows).phones)))

    def adopt(self, source: Model) -> dict[str, Any]:
        """The language model and the timer are this corpus's own."""
        state = source.state_dict().items()
        return {name: tensor for name, tensor in state if not name.startswith(("language.", "timer."))}

    def loss(self, batch: Batch) -> Tensor:
        assert isinstance(batch, FrameBatch)
        if self.self_training_from is None or self.current_epoch + 1 < self.self_training_from:
            batch = batch.take(batch.phone_counts.nonzero()[:, 0])
        return in_shares(self._losses, batch).mean()

    def on_train_batch_end(self, *args: Any) -> None:
        span = min(LONGEST_AVERAGE_STEPS, 1 + AVERAGED_SHARE * self.global_step)
        with torch.no_grad():
            for average, weight in zip(self.teacher.parameters(), self.student.parameters(), strict=True):
                average.lerp_(weight, 1 / span)

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        trainer = self.trainer
        is_last = trainer.should_stop or self.current_epoch + 1 == trainer.max_epochs
        if is_last or trainer.early_stopping_callback:  # That decides only after this hook.
            self.fit_timer(trainer.datamodule.fitted)  # type: ignore[attr-defined]

    def fit_timer(self, rows: Rows) -> None:
        rows = _transcribed(rows)
        rows = rows.select(range(0, len(rows), math.ceil(sum(map(len, rows.tokens)) / MOST_TIMED_FRAMES)))
        batches = rows.batches(CLIPS_AT_ONCE, np.arange(len(rows)))
        heard = [scores for batch in batches for scores in self._hear(batch.tokens, batch.lengths)]
        self.timer.fit(rows.tokens, rows.phones, heard)

    def recognise(self, rows: Rows) -> list[np.ndarray]:
        """The ids of each clip's phones: at least one. It reads nothing but the frames."""
        found: dict[int, np.ndarray] = {}
        for batch in rows.batches(CLIPS_AT_ONCE):
            guesses = self._guess(batch.tokens, batch.lengths)
            found.update(zip(batch.indices.tolist(), guesses, strict=True))
        return [found[index] for index in range(len(rows))]

    def _hear(self, tokens: Tensor, lengths: Tensor) -> list[np.ndarray]:
        """The teacher's log-probabilities for each clip: frames × symbols."""
        with frozen(self.teacher):
            frames = self.teacher.encoder.standardised(tokens.to(self.device), lengths.to(self.device))
            heard = self.teacher(frames).cpu().numpy()
        return [scores[:length] for scores, length in zip(heard, lengths.tolist(), strict=True)]

    def _guess(self, tokens: Tensor, lengths: Tensor) -> list[np.ndarray]:
        guesses = []
        for scores in self._hear(tokens, lengths):
            phones = best_phones(scores, *self.language.tables, self.lm_weight, self.phone_bonus)
            guesses.append(phones if len(phones) else FIRST + scores[:, FIRST:].max(0).argmax()[None])
        return guesses

    def _losses(self, batch: Any) -> Tensor:
        """Each row's CTC loss, against its transcript or else against the teacher's guess."""
        targets = [ids[:count] for ids, count in zip(batch.phones, batch.phone_counts.tolist(), strict=True)]
        if bare := [index for index, ids in enumerate(targets) if not len(ids)]:
            for index, guess in zip(bare, self._guess(batch.tokens[bare], batch.lengths[bare]), strict=True):
                targets[index] = torch.from_numpy(guess).to(self.device)
        frames = augmentation.stretched(self.encoder.standardised(batch.tokens, batch.lengths), self.stretch)
        strength = min(1, self.global_step / GENTLE_STEPS)
        augmentation.corrupt(frames, *(strength * share for share in self.corruption))
        heard, counts = self.student(frames).transpose(0, 1), torch.tensor(list(map(len, targets)))
        # A clip that is sped up may have too few frames for its phones. It then teaches nothing.
        return nn.functional.ctc_loss(
            heard, torch.cat(targets), frames.lengths, counts, BLANK, "none", zero_infinity=True
        )


def _transcribed(rows: Rows) -> Rows:
    return rows.select(index for index, row in enumerate(rows.inputs) if row.phones)


MODEL = Recognizer
