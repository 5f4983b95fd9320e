"""A small table of results, for a terminal, for `print` and for a notebook."""

import html
import io
from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Readable on a light page and on a dark one.
_COLOURS = {"green": "#2e9e4f", "red": "#e0524a"}


class Grid(NamedTuple):
    """Every word stays text. A cell may be `Text`, in green or red."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Text]]
    notes: Sequence[str] = ()

    def table(self) -> Table:
        caption = Text("\n".join(self.notes), "italic dim") if self.notes else None
        table = Table(
            title=Text(self.title), caption=caption, box=box.SIMPLE_HEAD, collapse_padding=True
        )
        for column, heading in enumerate(self.headings):
            table.add_column(Text(heading), justify="right" if column else "left", overflow="fold")
        for row in self.rows:
            table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
        return table

    def __str__(self) -> str:
        table = self._replace(title="", notes=()).table()
        console = Console(
            file=(text := io.StringIO()), width=400, force_jupyter=False, color_system=None
        )
        console.print(table)
        lines = [line.rstrip() for line in text.getvalue().splitlines() if line.strip()]
        return "\n".join([self.title, *lines, *self.notes])

    def html(self) -> str:
        rows = "".join(_html_row("td", row) for row in self.rows)
        notes = "<br>".join(map(html.escape, self.notes))
        # The classes keep a notebook from reading a name with $ in it as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.title)}</b></p>'
            '<div style="overflow-x:auto"><table style="margin-left:0">'
            f"<thead>{_html_row('th', self.headings)}</thead>"
            f"<tbody>{rows}</tbody></table></div><p><small>{notes}</small></p></div>"
        )


def _html_row(tag: str, cells: Sequence[str | Text]) -> str:
    parts = []
    for column, cell in enumerate(cells):
        colour = _COLOURS.get(str(cell.style)) if isinstance(cell, Text) else None
        side = "right" if column else "left"
        style = f"padding:2px 8px;white-space:pre;text-align:{side};color:{colour or 'inherit'}"
        parts.append(f'<{tag} style="{style}">{html.escape(str(cell))}</{tag}>')
    return f"<tr>{''.join(parts)}</tr>"
