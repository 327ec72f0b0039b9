"""All the texts and recordings under some paths, each with its sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from phonvis.data.field import elan, flextext, gaps, textgrid, toolbox
from phonvis.data.field.choice import Choice, choose
from phonvis.data.field.document import Document, Segment, Tiers, letters_of
from phonvis.data.field.files import Files
from phonvis.data.field.names import language_in
from phonvis.data.field.recordings import Finder, Found, best_of_each, stem_of
from phonvis.data.field.sentences import Line, lines_of
from phonvis.data.field.sound import Sound
from phonvis.data.field.wording import check_choices, describe
from phonvis.errors import some

PARSERS = {"elan": elan.read, "textgrid": textgrid.read, "flextext": flextext.read}
FORMATS = (*PARSERS, "toolbox")


@dataclass
class Text:
    """One file, or one recording that no file describes."""

    document: Document
    lines: list[Line] = field(default_factory=list)
    recording: Found | None = None
    # Its sentences that an earlier file has too, with that one's ids. They are no rows of the corpus.
    repeated: list[Line] = field(default_factory=list)


@dataclass
class Collection:
    texts: list[Text]
    notes: list[str]
    finder: Finder
    language: str | None
    translation_language: str | None


def collect(files: Files, tiers: Tiers, in_tables: Set[Path] = frozenset()) -> Collection:
    """`in_tables` are the recordings that the corpus's tables name."""
    documents = [
        toolbox.read(path, tiers) if kind == "toolbox" else PARSERS[kind](path)
        for path, kind in files.formats.items()
        if kind in FORMATS
    ]
    choices = choose(documents, tiers)
    check_choices(choices, tiers)
    sound = Sound(Finder(files, documents))
    sound.claimed.update(in_tables)
    texts = [_text(choice, sound) for choice in choices]
    unsegmented = _add_gaps(texts, choices, sound.finder, in_tables)
    heard = {*in_tables, *(line.audio for text in texts for line in text.lines)}
    heard |= {t.recording.path for t in texts if t.recording and gaps.ignores_some(t.document)}
    for text, choice in zip(texts, choices, strict=True):
        if text.recording and not text.lines and not choice.lacks_text and text.recording.path not in heard:
            text.lines = [_whole(text.recording)]
            heard.add(text.recording.path)
    texts += _bare_recordings(files, sound)
    _give_names(texts, files)
    notes = [describe(choices)] if documents else []
    notes += _drop_repeats(texts) + sound.notes() + unsegmented
    if lacking := [choice.document.path.name for choice in choices if choice.lacks_text]:
        notes.append(f"Left out, as they lack the tier that was named for the text: {some(lacking)}.")
    if empty := [
        t.document.path.name for t in texts if not (t.lines or t.repeated or t.document.path.name in lacking)
    ]:
        notes.append(f"No sentences were found in {some(empty)}.")
    language = _stated(tier.language for choice in choices for tier in choice.text)
    translations = (tier for choice in choices for tier in choice.translation)
    translation_language = _stated(tier.language or language_in(tier.role) for tier in translations)
    return Collection(texts, notes, sound.finder, language, translation_language)


def _text(choice: Choice, sound: Sound) -> Text:
    lines = [] if choice.lacks_text else lines_of(choice)
    recording = sound.attach(choice.document, lines)
    return Text(
        choice.document, [line for line in lines if line.text or line.translation or line.audio], recording
    )


def _add_gaps(
    texts: Sequence[Text], choices: Sequence[Choice], finder: Finder, in_tables: Set[Path]
) -> list[str]:
    """Give ELAN and TextGrid files the speech that no file has segments for. Returns a note on it."""
    covered: dict[Path, list[gaps.Span]] = defaultdict(list)
    for text in texts:
        if found := text.recording:
            seconds = finder.duration(found.path) or 0.0
            covered[found.path] += gaps.covered(text.document, text.lines, found, seconds)
        for line in text.lines:
            if line.audio and line.start is not None and line.end is not None:
                covered[line.audio].append((line.start, line.end))
    names = []
    for text, choice in zip(texts, choices, strict=True):
        found, is_copied = text.recording, text.document.format in ("elan", "textgrid")
        is_begun = text.lines or (gaps.ignores_some(text.document) and not choice.lacks_text)
        if not (found and is_copied and is_begun) or found.path in in_tables:
            continue
        if lines := gaps.lines_between(covered[found.path], found, finder):
            text.lines = sorted([*text.lines, *lines], key=lambda line: line.segment.start or 0.0)
            names.append(text.document.path.name)
    return [f"Long stretches of {some(names)} have sound and no annotation."] if names else []


def _whole(recording: Found) -> Line:
    return Line(Segment("", "", joined=True), audio=recording.path, offset=recording.offset)


def _bare_recordings(files: Files, sound: Sound) -> list[Text]:
    """Those that nothing describes, in this format or in another."""
    claimed = {(path.resolve().parent, stem_of(path.resolve())) for path in sound.claimed}
    spare = [
        path
        for path in files.of("recording")
        if (path.resolve().parent, stem_of(path.resolve())) not in claimed
    ]
    found = [Found(path, 0.0, None) for path in best_of_each(spare) if sound.is_long_enough(path)]
    return [Text(Document(one.path, "recording"), [_whole(one)], one) for one in found]


def _give_names(texts: Sequence[Text], files: Files) -> None:
    """A text is named by its path within the corpus, with its suffix only where two need it."""
    stems = [files.name(text.document.path).removesuffix(text.document.path.suffix) for text in texts]
    counts = Counter(stems)
    for text, stem in zip(texts, stems, strict=True):
        name = text.document.name = stem if counts[stem] == 1 else files.name(text.document.path)
        for line in text.lines:
            line.id = f"{name}/{line.segment.id}" if line.segment.id else name


def _drop_repeats(texts: Sequence[Text]) -> list[str]:
    """A sentence counts once, though it is also in a file's export, or in our copy of the file."""
    first: dict[tuple[object, ...], Line] = {}
    for text in sorted(
        texts, key=lambda text: (text.document.is_copy, not any(line.audio for line in text.lines))
    ):
        path, own, kept = text.document.path, {}, []
        for line in text.lines:
            letters = letters_of(line.text)
            keys: list[tuple[object, ...]] = [(path.parent, path.stem, letters)] if letters else []
            if line.audio:
                keys.append((line.audio, round(line.start or 0, 2), letters))
            as_copy = (path.name, line.segment.id, letters)
            sought = [*keys, as_copy] if text.document.is_copy else keys
            if earlier := next((first[key] for key in sought if key in first), None):
                earlier.translation = earlier.translation or line.translation
                line.id = earlier.id
                text.repeated.append(line)
            else:
                kept.append(line)
                own.update(dict.fromkeys([*keys, as_copy], line))
        first |= own
        text.lines = kept
    if not (names := [text.document.path.name for text in texts if text.repeated]):
        return []
    count = sum(len(text.repeated) for text in texts)
    return [f"{count:,} sentences of {some(names)} are in another file too, and count once."]


def _stated(codes: Iterable[str | None]) -> str | None:
    """The commonest."""
    counts = Counter(filter(None, codes))
    return counts.most_common(1)[0][0] if counts else None
