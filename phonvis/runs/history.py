"""metrics.csv: every number that is logged, one row for each call."""

from pathlib import Path

from phonvis.data.delimited import Layout, read_rows
from phonvis.errors import UserError

LAYOUT = Layout({"step": (), "epoch": ()}, [["step"]])


def read_history(path: Path) -> list[dict[str, float]]:
    rows = list(read_rows(path, LAYOUT)) if path.is_file() else []
    if rows and not path.read_bytes().endswith(b"\n"):
        rows.pop()  # A kill cut it short.
    try:
        return [
            {key: int(c) if c.isdigit() else float(c) for key, c in row.cells.items() if c} for row in rows
        ]
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}. Restore or delete it.") from None
