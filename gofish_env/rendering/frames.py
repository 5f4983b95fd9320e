"""A game as a picture with all cards open: a row for each seat, under the latest ask."""

import functools
import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gofish_env.events import counted, seat_name
from gofish_env.game import Game
from gofish_env.rules import RANK_NAMES
from gofish_env.utils.arrays import Array

# Video codecs want both sides of a frame in multiples of 16.
WIDTH, HEADER, ROW = 736, 80, 80
_MARGIN, _HAND_LEFT, _HAND_WIDTH, _BOOKS_LEFT, _BOOKS_PER_LINE = 12, 130, 420, 564, 7
_WATER, _SEAT, _TEXT, _QUIET = "#0b4557", "#11687a", "#eef7f7", "#c3dbe0"
_CAPTION_COLUMNS = 62
CARD = (44, 62)
BOOK = (20, 27)
PAPER, GOLD = "#fffaf0", "#ffc857"
RANK_COLOURS = (
    *("#c62f3b", "#1c6fc4", "#bf5408", "#1e7f4b", "#8246c4", "#0a7c89", "#c42f7f"),
    *("#62780c", "#4150c8", "#96562b", "#3f6379", "#9c2ba3", "#946c00"),
)
# A card is drawn this much larger once, and scaled down for smooth edges.
_ZOOM = 4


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
            _paste(image, _book(rank), corner)
    return np.array(image)


def _paste(image: Image.Image, sprite: Image.Image, corner: tuple[int, int]) -> None:
    image.paste(sprite, corner, sprite)


def _draw_header(image: Image.Image, game: Game) -> None:
    pen = ImageDraw.Draw(image)
    words = str(game.last_outcome or "The cards are dealt.")
    if game.over:
        words += " Stopped at max_asks." if game.truncated else " Game over."
    lines = textwrap.wrap(words, _CAPTION_COLUMNS, max_lines=3, placeholder=" ...")
    pen.multiline_text((_MARGIN + 12, HEADER / 2), "\n".join(lines), _TEXT, _font(17), "lm")
    right = WIDTH - _MARGIN
    for layer in range(-(-game.pond_size // 8)):
        _paste(image, _card_back(), (right - 104 - 3 * layer, 9))
    pen.text((right - 26, 28), "pond", _QUIET, _font(14), "mm")
    pen.text((right - 26, 50), str(game.pond_size), _TEXT, _font(24), "mm")


def _draw_seat(image: Image.Image, top: int, game: Game, seat: int) -> None:
    pen = ImageDraw.Draw(image)
    wins, moves = seat in game.winners, seat == game.mover and not game.over
    edge = GOLD if wins else _TEXT if moves else None
    pen.rounded_rectangle((_MARGIN, top, WIDTH - _MARGIN, top + ROW - 9), 10, _SEAT, edge, 2)
    pen.text((_MARGIN + 12, top + 25), seat_name(seat), GOLD if wins else _TEXT, _font(19), "lm")
    status = counted(game.books[seat], "book") + (", wins" if wins else "")
    pen.text((_MARGIN + 12, top + 48), status, _QUIET, _font(14), "lm")


def _draw_hand(image: Image.Image, top: int, hand: Array, marked: int | None) -> None:
    """Cards of a rank overlap, and all close up when the hand would not fit."""
    ranks = np.arange(len(hand)).repeat(hand)
    gaps = np.where(np.diff(ranks) > 0, CARD[0] + 4, 17)
    squeeze = min(1, (_HAND_WIDTH - CARD[0]) / max(gaps.sum(), 1))
    lefts = _HAND_LEFT + np.cumsum([0, *gaps]) * squeeze
    for rank, left in zip(ranks.tolist(), lefts, strict=False):
        _paste(image, _card(rank, rank == marked), (round(left), top))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font, so that a frame needs nothing from the system."""
    return ImageFont.load_default(size)


def _blank(
    size: tuple[int, int], fill: str, edge: str, edge_width: int
) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    width, height = size[0] * _ZOOM, size[1] * _ZOOM
    image = Image.new("RGBA", (width, height))
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), width // 9, fill, edge, edge_width)
    return image, pen


def _draw_fish(pen: ImageDraw.ImageDraw, y: int, colour: str, paper: str) -> None:
    pen.polygon([(66, y), (24, y - 32), (34, y), (24, y + 32)], colour)
    pen.polygon([(74, y - 24), (88, y - 48), (122, y - 28)], colour)
    pen.ellipse((52, y - 34, 154, y + 34), colour)
    for x in (48, 70):
        pen.arc((x - 10, y - 34, x + 36, y + 34), -48, 48, paper, 5)
    pen.ellipse((120, y - 16, 138, y + 2), paper)
    pen.ellipse((126, y - 12, 136, y - 2), "#10242e")


@functools.cache
def _card(rank: int, marked: bool = False) -> Image.Image:
    colour = RANK_COLOURS[rank]
    image, pen = _blank(CARD, PAPER, *((GOLD, 14) if marked else ("#8d8778", 3)))
    pen.text((18, 10), RANK_NAMES[rank], colour, _font(76), stroke_width=2)
    _draw_fish(pen, 164, colour, PAPER)
    return image.reduce(_ZOOM)


@functools.cache
def _card_back() -> Image.Image:
    red = "#d9543f"
    image, pen = _blank(CARD, red, PAPER, 10)
    _draw_fish(pen, 128, PAPER, red)
    return image.reduce(_ZOOM)


@functools.cache
def _book(rank: int) -> Image.Image:
    image, pen = _blank(BOOK, RANK_COLOURS[rank], PAPER, 5)
    middle = (image.width / 2, image.height / 2)
    pen.text(middle, RANK_NAMES[rank], "white", _font(54), "mm", stroke_width=1)
    return image.reduce(_ZOOM)
