"""The HTML that a notebook shows. It takes its colours from the page, and names stay text."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from html import escape


def html_table(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], notes: Sequence[str]
) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        opening = f'<{tag} style="padding:2px 10px;text-align:{{}}">'
        sides = ("left", *["right"] * (len(cells) - 1))
        parts = zip(map(opening.format, sides), map(escape, cells), strict=True)
        return f"<tr>{''.join(f'{start}{text}</{tag}>' for start, text in parts)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(title)}</b></p>'
        f'<table style="margin:0"><thead>{line("th", headings)}</thead><tbody>{body}</tbody>'
        f"</table><p>{escape(' '.join(notes))}</p></div>"
    )


def html_picture(png: bytes, description: str, width: int = 600) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img src="{source}" alt="{description}" style="width:{width}px;max-width:100%">'


class NotebookBar:
    """A progress bar that is drawn again in place. Unlike Rich's, it needs no ipywidgets."""

    def __init__(self) -> None:
        from IPython.display import DisplayHandle  # every notebook has it

        self._handle = DisplayHandle()
        self._shown: tuple[int, str] | None = None

    def show(self, percent: int, text: str) -> None:
        if (percent, text) == self._shown:
            return
        draw = self._handle.display if self._shown is None else self._handle.update
        self._shown, words = (percent, text), f"{percent}% {text}"
        bar = f'<progress value="{percent}" max="100"></progress> {escape(words)}'
        draw({"text/html": bar, "text/plain": words}, raw=True)
