"""The entry point. It imports nothing slow until it knows that there is work to do."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module

USAGE = """\
phonvis: learn language from unsegmented phones paired with images

  phonvis lexicon FILE_OR_FOLDER... [output_dir=DIR]    a draft dictionary from field data

  phonvis train [model=phon_gru] [data=scenes] [key=value ...] [-m]
  phonvis train resume=RUN
  phonvis evaluate checkpoint=RUN [data...=... output_dir=DIR]
  phonvis probe checkpoint=RUN_OR_SWEEP [similarity=FILE]
  phonvis predict checkpoint=RUN input=TABLE output=FILE
  phonvis report RUN_OR_SWEEP...
  phonvis prepare data=... [output=FEATURES.npz]

With -m, each key=a,b,c is swept. `phonvis COMMAND --help` lists a command's keys.\
"""
COMMANDS = ("lexicon", "train", "evaluate", "probe", "predict", "report", "prepare")


def main(arguments: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help", "help"):
        print(USAGE)
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every console has the IPA.
        sys.stdout.reconfigure(errors="backslashreplace")
    from phonvis import startup
    from phonvis.cli.console import reporting_errors
    from phonvis.errors import UserError, suggest

    startup.owns_process = True
    with reporting_errors() as status:
        if command not in COMMANDS:
            raise UserError(f"'{command}' is not a command. {suggest(command, COMMANDS)}")
        if command in ("lexicon", "report"):  # They take files, and so do not go through Hydra.
            import_module(f"phonvis.cli.{command}").run(rest)
        else:
            from phonvis.cli.launch import launch

            status.code = launch(command, rest)
    return status.code
