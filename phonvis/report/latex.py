"""A table as LaTeX, for booktabs."""

import re

from phonvis.table import Table

ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "_&%$#{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "ρ": r"$\rho$", "\n": " ", "\r": " "}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # At the start of a row, these would belong to the line break.
)
UNICODE = (
    "% For the letters outside ASCII, use lualatex or xelatex, with fontspec and a font that has the IPA."
)


def latex(table: Table) -> str:
    header, *rows = (" & ".join(map(_escape, row)) + r" \\" for row in [table.header, *table.rows])
    columns = "l" * len(table.header)
    lines = [f"% {_escape(text)}" for text in [table.title, *table.notes]]
    body = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    if not "".join(body).isascii():
        lines.append(UNICODE)
    return "\n".join([*lines, *body, ""])


def _escape(text: str) -> str:
    return re.sub(r"(?<![\w.])-(?=\d)", "$-$", text.translate(ESCAPES))
