"""`phonvis report`. It takes folders, and no settings."""

import argparse
import logging
from collections.abc import Sequence

from phonvis.cli import console
from phonvis.paths import absolute
from phonvis.quiet import quiet

log = logging.getLogger(__name__)


def run(words: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        "phonvis report",
        description="Write report.html into the first folder, and its tables and figures into report/.",
    )
    parser.add_argument("folders", nargs="+", metavar="RUN_OR_SWEEP", type=absolute)
    folders = parser.parse_args(words).folders
    from phonvis.report.document import write_report

    console.set_up()
    with quiet():
        log.info(f"The report is {write_report(folders)}")
