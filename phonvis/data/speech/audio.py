"""Decoding a span of a recording, by soundfile or else by PyAV, to one channel at 16 kHz."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr

from phonvis.data.speech import SAMPLE_RATE

# A compressed frame leans on those before it, so decoding starts this much before a span.
RUN_UP_SECONDS = 0.5
# What a recorder writes as a WAV's length while it does not know it yet is at least this.
UNKNOWN_WAV_BYTES = 0x7FFF0000
# Channels cancel if their mean has less than this share of the power of the loudest.
CANCELLED_POWER = 0.01
BARE_STREAMS = ("mp3", "aac")
LENGTH_TOLERANCE_SECONDS = 0.3


class BadRecording(Exception):
    """The message says what is wrong, to follow the file's name."""


def duration(path: Path) -> float:
    """In seconds, from the header."""
    if not path.stat().st_size:
        raise BadRecording("is empty")
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError:
        seconds = _duration_by_av(path)
    else:
        # For a recorder's MP3, which has no header, soundfile's guess is some seconds an hour too long.
        seconds = _duration_by_av(path) if info.format == "MP3" else info.duration
        promise = re.search(r"^data : (\d+) \(should be (\d+)\)", info.extra_info, re.MULTILINE)
        if promise and int(promise[2]) + 1 < int(promise[1]) < UNKNOWN_WAV_BYTES:
            raise BadRecording(f"is cut short, with {int(promise[2]):,} of its {int(promise[1]):,} bytes")
    if not seconds:
        raise BadRecording("is empty")
    return seconds


def read(path: Path, start: float = 0.0, end: float | None = None) -> np.ndarray:
    """The samples from `start` to `end` seconds. The rest of the file is not decoded."""
    # soundfile's MP3 decoder prints errors of its own after a seek, though nothing is wrong.
    decode = _read_by_av if path.suffix.lower() == ".mp3" else _read_by_soundfile
    try:
        channels, rate = decode(path, start, end)
    except soundfile.LibsndfileError:
        channels, rate = _read_by_av(path, start, end)
    if not len(channels) or not np.isfinite(channels).all():
        raise BadRecording("is damaged")
    samples, powers = channels.mean(1), channels.var(0)
    if samples.var() < CANCELLED_POWER * powers.max():
        samples = np.ascontiguousarray(channels[:, powers.argmax()])
    return samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)


def _read_by_soundfile(path: Path, start: float, end: float | None) -> tuple[np.ndarray, int]:
    with soundfile.SoundFile(path) as file:
        rate = file.samplerate
        first, last = round(start * rate), file.frames if end is None else min(file.frames, round(end * rate))
        run_up = min(first, round(RUN_UP_SECONDS * rate))
        if first > run_up:
            file.seek(first - run_up)
        return file.read(last - first + run_up, "float32", always_2d=True)[run_up:], rate


@contextmanager
def _opened_by_av(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container and its first audio stream."""
    import av

    try:
        # A playlist that is named like a recording must not make FFmpeg open what it lists.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            if not container.streams.audio:
                raise BadRecording("has no sound track")
            yield container, container.streams.audio[0]
    except (av.FFmpegError, OSError):
        raise BadRecording("is damaged, or is no recording") from None


def _duration_by_av(path: Path) -> float:
    """With no exact header, a bare stream's length is a guess from its bit rate. So is each place in it."""
    with _opened_by_av(path) as (container, stream):
        stated = float((stream.duration or 0) * stream.time_base)
        if stated and container.format.name not in BARE_STREAMS:
            return stated
        packets = (p for p in container.demux(stream) if p.pts is not None)
        counted = float(max((p.pts + (p.duration or 0) for p in packets), default=0) * stream.time_base)
    if stated and abs(stated - counted) > LENGTH_TOLERANCE_SECONDS:
        raise BadRecording("is cut short, or has no true length in its header (convert it to FLAC or WAV)")
    return min(stated or counted, counted)


def _read_by_av(path: Path, start: float, end: float | None) -> tuple[np.ndarray, int]:
    import av

    with _opened_by_av(path) as (container, stream):
        origin = float((stream.start_time or 0) * stream.time_base)
        if start > RUN_UP_SECONDS:
            container.seek(int((origin + start - RUN_UP_SECONDS) / stream.time_base), stream=stream)
        as_floats, rate = av.AudioResampler("fltp"), 0
        pieces: list[np.ndarray] = []
        first_time = 0.0
        for frame in container.decode(stream):
            time = (frame.time or 0.0) - origin
            if not pieces:
                first_time, rate = time, frame.sample_rate
            if end is not None and time >= end:
                break
            pieces += [piece.to_ndarray().T for piece in as_floats.resample(frame)]
    if not pieces:
        raise BadRecording("is damaged")
    last = None if end is None else round((end - first_time) * rate)
    return np.concatenate(pieces)[max(0, round((start - first_time) * rate)) : last], rate
