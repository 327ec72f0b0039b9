"""A table as LaTeX, for booktabs."""

import re
from collections.abc import Mapping

from phonvis.table import Table

ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "_&%$#{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "±": r"$\pm$", "ρ": r"$\rho$"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # At the start of a row, these would belong to the line break.
)
NOT_PRINTED = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")  # TeX would obey these, or stop at them.
UNICODE = (
    "% For the letters outside ASCII, use lualatex or xelatex, with fontspec and a font that has the IPA."
)
PREAMBLE = r"""% Every table of the report. Compile it in this folder, with lualatex or xelatex.
\documentclass{article}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{booktabs}
\usepackage{fontspec}
\IfFontExistsTF{DejaVu Sans}{\setmainfont{DejaVu Sans}}{}  % Or any font that has your letters.
\setlength{\parindent}{0pt}
\begin{document}
\scriptsize"""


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


def latex_document(titles: Mapping[str, str]) -> str:
    """One that inputs these files, each under its title."""
    parts = (rf"\subsection*{{{_escape(title)}}}\input{{{file}}}" for file, title in titles.items())
    return "\n".join([PREAMBLE, *parts, r"\end{document}", ""])


def _escape(text: str) -> str:
    text = NOT_PRINTED.sub(" ", text).translate(ESCAPES)
    text = re.sub(r"(?<![\w.-])-(?=\d)", "$-$", text)
    return re.sub(
        r"([-',])(?=\1)", r"\1\\/", text
    )  # Two of these would be set as one dash or quotation mark.
