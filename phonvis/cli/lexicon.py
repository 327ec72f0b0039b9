"""`phonvis lexicon`. Its users know nothing of Hydra, so it reads its own arguments."""

import logging
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import phonvis
from phonvis.cli import console
from phonvis.errors import UserError
from phonvis.paths import absolute
from phonvis.stopping import STOPPED, stopping_on_sigterm

log = logging.getLogger(__name__)

HELP = """\
phonvis lexicon FILE_OR_FOLDER... [output_dir=FOLDER] [setting=value ...]

Makes a draft dictionary from your texts, translations and recordings. It reads
ELAN, Praat TextGrid, FLEx (.flextext) and Toolbox files, tables (.tsv, .csv,
.xlsx) and recordings. Your files are never changed, and never leave this
computer. If it is stopped, the same command goes on where it was.

  phonvis lexicon my-corpus/ output_dir=draft
  phonvis lexicon my-corpus/ output_dir=draft data.known=draft/lexicon.xlsx

Then open draft/dictionary.html. The second line makes a better draft from the
corrections that you have saved in draft/lexicon.xlsx.

Settings
  output_dir=FOLDER            where the draft goes (default: NAME-draft)
  data.tiers.text=NAME         the tier or marker that has the sentences
  data.tiers.translation=NAME  the one that has their translations
  data.known=FILE              your corrected lexicon.xlsx, a FLEx .lift, or a
                               table of word and gloss; repeat it for more files
  data.inventory=FILE          a list of the letters that you write with several
                               characters, such as mb or ch
  data.boundaries=given        spaces part words, and a sentence without them is
                               cut (default); all: none is cut; hidden: all are
  data.language=letters        read the text letter by letter (default), or as
                               the eSpeak voice of this name says it
  data.unannotated=skip        leave out sound with no text and no translation
  data.speech_encoder=NAME     the speech model that hears recordings, with
  data.speech_layer=NUMBER     the layer of it that is used
  trainer.accelerator=cpu      use no graphics card

A draft remembers its settings for the next time. The value null drops one.
Put quotes around a name that has spaces. The guide is docs/guides/lexicon.md.\
"""
SETTING = re.compile(r"[-+~]*([A-Za-z][\w.-]*)=(.*)", re.DOTALL)


def run(words: Sequence[str]) -> None:
    if not words or {"-h", "--help"} & set(words):
        print(HELP)
        return
    corpus, settings = parse(words)
    output_dir = settings.pop("output_dir", None)
    console.set_up()
    try:
        with stopping_on_sigterm():
            phonvis.draft_lexicon(corpus, output_dir, settings)
    except (KeyboardInterrupt, SystemExit):  # Lightning turns Ctrl-C into an exit.
        log.info("Stopped. The same command goes on from here.")
        raise SystemExit(STOPPED) from None


def parse(words: Sequence[str]) -> tuple[list[Path], dict[str, Any]]:
    """A word is a file if there is one of that name, whatever signs it has."""
    from phonvis.tasks.lexicon.settings import KEYS, LISTS  # Here, so that --help waits for nothing.

    corpus: list[Path] = []
    settings: dict[str, Any] = {}
    for word in words:
        match = SETTING.fullmatch(word)
        key, value = (match[1].replace("-", "_"), match[2]) if match else ("", "")
        if key not in (*KEYS, "output_dir") and word and absolute(word).exists():
            corpus.append(absolute(word))
        elif not match:
            advice = "Settings are written name=value" if word.startswith("-") else "Check the path"
            raise UserError(
                f"{shlex.quote(word)}: there is no such file or folder. {advice}, and put quotes around a "
                "name that has spaces."
            )
        elif not value:
            raise UserError(f"{key}= has nothing after it. Give it a value, or leave it out.")
        elif key in LISTS:
            settings.setdefault(key, []).extend(_several(value))
        elif key in settings:
            raise UserError(f"{key} is given twice. Give it once.")
        else:
            settings[key] = None if value == "null" else value
    return corpus, settings


def _several(value: str) -> list[str]:
    """Also as `phonvis train` takes them: [one,other], or null for none."""
    if absolute(value).exists():  # A file may have brackets in its name.
        return [value]
    if value.startswith("[") and value.endswith("]"):
        return [name.strip(" '\"") for name in value[1:-1].split(",") if name.strip()]
    return [] if value == "null" else [value]
