"""A table as plain text for `print`, and as HTML for a notebook."""

import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gofish_env.engine.rewards import win_share
from gofish_env.engine.state import PLAYING, TRUNCATED, Struct
from gofish_env.events import Outcome, counted, name_cards, seat_name
from gofish_env.rules import RANK_NAMES, Rules
from gofish_env.utils.arrays import Array

# Every colour is set, so that the table looks the same on a light page and a dark one.
_FELT = (
    "max-width:44em;padding:10px 14px;border-radius:10px;background:#14532d;color:#fff;"
    "font:14px/1.5 system-ui,sans-serif;text-align:left"
)
_CARDS = "display:flex;flex-wrap:wrap;align-items:center;gap:3px"
_CARD = (
    "width:24px;height:34px;border-radius:4px;font-weight:600;line-height:34px;text-align:center"
)
_FACE, _BOOK = "background:#fff;color:#111", "background:#fcd34d;color:#111"
_BACK = "background:#1d4ed8;box-shadow:inset 0 0 0 2px #dbeafe"


@dataclass(frozen=True)
class TableDisplay:
    """The public state of one game, and the `hands` of the seats whose cards are shown."""

    rules: Rules
    public: Struct
    hands: Mapping[int, Array]
    last_outcome: Outcome | None

    def text(self) -> str:
        lines = [str(self.last_outcome)] if self.last_outcome else []
        for seat in range(self.rules.players):
            marker = ">" if self._is_to_move(seat) else " "
            size = self.public["hand_sizes"][seat]
            cards = name_cards(self.hands[seat]) if seat in self.hands else f"{size} hidden"
            books = " ".join(self._books(seat)) or "-"
            lines.append(f"{marker} {seat_name(seat)}: {cards} | books: {books}")
        return "\n".join([*lines, f"  pond: {self.public['pond_size']}", *self._ending()])

    def html(self, title: str) -> str:
        pond = int(self.public["pond_size"])
        notes = [f"Last ask: {self.last_outcome}"] if self.last_outcome else []
        heading = f"{title} after {counted(self.public['asks'], 'ask')} ({self.rules})"
        parts = [
            f'<div style="color:#bbf7d0">{html.escape(heading)}</div>',
            *map(self._seat_html, range(self.rules.players)),
            _row("pond", counted(pond, "card"), _cards([""] * min(pond, 1), _BACK)),
            *(f"<div>{html.escape(note)}</div>" for note in notes + self._ending()),
        ]
        return f'<div style="{_FELT}">{"".join(parts)}</div>'

    def _seat_html(self, seat: int) -> str:
        size = int(self.public["hand_sizes"][seat])
        if seat in self.hands:
            cards = _cards(np.repeat(RANK_NAMES[: self.rules.ranks], self.hands[seat]), _FACE)
        else:
            cards = _cards([""] * size, _BACK)
        if books := self._books(seat):
            cards += f'<span style="margin:0 3px 0 12px">books</span>{_cards(books, _BOOK)}'
        note = counted(size, "card") + (", <b>to move</b>" if self._is_to_move(seat) else "")
        return _row(seat_name(seat), note, cards)

    def _is_to_move(self, seat: int) -> bool:
        return bool(self.public["status"] == PLAYING and self.public["mover"] == seat)

    def _books(self, seat: int) -> list[str]:
        owners = self.public["book_owners"][: self.rules.ranks]
        return [RANK_NAMES[rank] for rank in np.flatnonzero(owners == seat)]

    def _ending(self) -> list[str]:
        if self.public["status"] == PLAYING:
            return []
        public = np.rec.array(self.public)[()]
        share = win_share.py_func  # type: ignore[attr-defined]
        winners = [seat_name(seat) for seat in range(self.rules.players) if share(public, seat)]
        ending = "Stopped at max_asks" if self.public["status"] == TRUNCATED else "Game over"
        return [f"{ending}: won by {' and '.join(winners)}."]


def _cards(faces: Iterable[str], colours: str) -> str:
    return "".join(f'<span style="{_CARD};{colours}">{face}</span>' for face in faces)


def _row(name: str, note: str, cards: str) -> str:
    label = f'<b>{name}</b><br><span style="font-size:12px">{note}</span>'
    return (
        f'<div style="display:flex;margin:6px 0"><div style="flex:0 0 9em;line-height:1.2">{label}'
        f'</div><div style="{_CARDS}">{cards}</div></div>'
    )
