"""A game as a picture with all cards open: a row for each seat, under the latest ask."""

from __future__ import annotations

import textwrap

import numpy as np
from PIL import Image, ImageDraw

from gofish_env.events import seat_name
from gofish_env.game import Game
from gofish_env.rendering import sprites
from gofish_env.rendering.sprites import BOOK, CARD, GOLD, font
from gofish_env.utils.arrays import Array

# Video codecs want both sides of a frame in multiples of 16.
WIDTH, HEADER, ROW = 736, 80, 80
_MARGIN, _HAND_LEFT, _HAND_WIDTH, _BOOKS_LEFT, _BOOKS_PER_LINE = 12, 130, 420, 564, 7
_WATER, _SEAT, _TEXT, _QUIET = "#0b4557", "#11687a", "#eef7f7", "#c3dbe0"
_CAPTION_COLUMNS = 62


def draw_table(game: Game) -> Array:
    """uint8 [row, column, colour]. Its size depends on the number of players alone."""
    image = Image.new("RGB", (WIDTH, HEADER + ROW * game.rules.players), _WATER)
    _draw_header(image, game)
    outcome = game.last_outcome
    for seat in range(game.rules.players):
        top = HEADER + ROW * seat
        _draw_seat(image, top, game, seat)
        asked = outcome.rank if outcome and outcome.seat == seat else None
        _draw_hand(image, top + 5, game.hands[seat], asked)
        for place, rank in enumerate(np.flatnonzero(game.book_owners == seat).tolist()):
            line, column = divmod(place, _BOOKS_PER_LINE)
            corner = (_BOOKS_LEFT + column * (BOOK[0] + 2), top + 7 + line * (BOOK[1] + 4))
            _paste(image, sprites.book(rank), corner)
    return np.array(image)


def _paste(image: Image.Image, sprite: Image.Image, corner: tuple[int, int]) -> None:
    image.paste(sprite, corner, sprite)


def _draw_header(image: Image.Image, game: Game) -> None:
    pen = ImageDraw.Draw(image)
    words = str(game.last_outcome or "The cards are dealt.")
    if game.over:
        words += " Stopped at max_asks." if game.truncated else " Game over."
    lines = textwrap.wrap(words, _CAPTION_COLUMNS, max_lines=3, placeholder=" ...")
    pen.multiline_text((_MARGIN + 12, HEADER / 2), "\n".join(lines), _TEXT, font(17), "lm")
    right = WIDTH - _MARGIN
    for layer in range(-(-game.pond_size // 8)):
        _paste(image, sprites.card_back(), (right - 104 - 3 * layer, 9))
    pen.text((right - 26, 28), "pond", _QUIET, font(14), "mm")
    pen.text((right - 26, 50), str(game.pond_size), _TEXT, font(24), "mm")


def _draw_seat(image: Image.Image, top: int, game: Game, seat: int) -> None:
    pen = ImageDraw.Draw(image)
    wins, moves = seat in game.winners, seat == game.mover and not game.over
    edge = GOLD if wins else _TEXT if moves else None
    pen.rounded_rectangle((_MARGIN, top, WIDTH - _MARGIN, top + ROW - 9), 10, _SEAT, edge, 2)
    pen.text((_MARGIN + 12, top + 25), seat_name(seat), GOLD if wins else _TEXT, font(19), "lm")
    books = game.books[seat]
    status = f"{books} book{'' if books == 1 else 's'}{', wins' if wins else ''}"
    pen.text((_MARGIN + 12, top + 48), status, _QUIET, font(14), "lm")


def _draw_hand(image: Image.Image, top: int, hand: Array, marked: int | None) -> None:
    """Cards of a rank overlap, and all close up when the hand would not fit."""
    ranks = np.arange(len(hand)).repeat(hand)
    gaps = np.where(np.diff(ranks) > 0, CARD[0] + 4, 17)
    squeeze = min(1, (_HAND_WIDTH - CARD[0]) / max(gaps.sum(), 1))
    lefts = _HAND_LEFT + np.cumsum([0, *gaps]) * squeeze
    for rank, left in zip(ranks.tolist(), lefts, strict=False):
        _paste(image, sprites.card(rank, rank == marked), (round(left), top))
