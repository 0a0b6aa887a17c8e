"""A comparison's tables in Markdown and in LaTeX."""

import re

from limner.metrics.systems import Comparison
from limner.outputs.report.table import Cell, tables

# An underscore inside a word has no meaning in Markdown, and is common in names.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$&]|<(?! )|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # A row that starts with either would be read as an option of the line break before it.
        **{"[": "{[}", "*": "{*}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "×": r"$\times$"},
        **{"−": "$-$", "–": "--"},
    }
)


def markdown(comparison: Comparison) -> str:
    lines = []
    for table in tables(comparison):
        rows = [table.header, [":--"] + ["--:"] * (len(table.header) - 1)]
        rows += [list(map(_markdown_cell, row)) for row in table.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [f"## {_markdown(table.title)}", ""]
        for name, *figures in rows:
            cells = [name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
            lines.append(f"| {' | '.join(cells)} |")
        lines += ["", _markdown(table.note), ""]
    return "\n".join([*lines, f"    {_one_line(comparison.signature)}", ""])


def latex(comparison: Comparison) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}", f"% {_one_line(comparison.signature)}"]
    for table in tables(comparison):
        lines += [
            r"\begin{table*}",
            r"\centering",
            rf"\caption{{{_latex(f'{table.title}. {table.note}')}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            _latex_row(list(map(_latex, table.header))),
            r"\midrule",
        ]
        for row in table.rows:
            lines.append(_latex_row([_wrapped(r"\textbf" * cell.bold, cell.text) for cell in row]))
            if any(cell.detail for cell in row):
                lines.append(_latex_row([_wrapped(r"\scriptsize", cell.detail) for cell in row]))
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
    return "\n".join(lines)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _markdown_cell(cell: Cell) -> str:
    stars = "**" * cell.bold
    return f"{stars}{_markdown(cell.text)}{stars} {cell.detail}".rstrip()


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX)


def _wrapped(command: str, text: str) -> str:
    return f"{command}{{{_latex(text)}}}" if command and text else _latex(text)


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
