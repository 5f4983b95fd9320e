"""Pictures and progress in a notebook."""

from __future__ import annotations

import base64
from html import escape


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
        self._shown, words = (percent, text), f"{percent}% done{'; ' * bool(text)}{text}"
        bar = f'<progress value="{percent}" max="100"></progress> {escape(words)}'
        draw({"text/html": bar, "text/plain": words}, raw=True)
