"""Pictures of cards and books. Each is drawn large once, and scaled down for smooth edges."""

from __future__ import annotations

import functools

from PIL import Image, ImageDraw, ImageFont

from gofish_env.rules import RANK_NAMES

CARD = (44, 62)
BOOK = (20, 27)
PAPER, GOLD = "#fffaf0", "#ffc857"
RANK_COLOURS = (
    *("#c62f3b", "#1c6fc4", "#bf5408", "#1e7f4b", "#8246c4", "#0a7c89", "#c42f7f"),
    *("#62780c", "#4150c8", "#96562b", "#3f6379", "#9c2ba3", "#946c00"),
)
_ZOOM = 4


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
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
def card(rank: int, marked: bool = False) -> Image.Image:
    colour = RANK_COLOURS[rank]
    image, pen = _blank(CARD, PAPER, *((GOLD, 14) if marked else ("#8d8778", 3)))
    pen.text((18, 10), RANK_NAMES[rank], colour, font(76), stroke_width=2)
    _draw_fish(pen, 164, colour, PAPER)
    return image.reduce(_ZOOM)


@functools.cache
def card_back() -> Image.Image:
    red = "#d9543f"
    image, pen = _blank(CARD, red, PAPER, 10)
    _draw_fish(pen, 128, PAPER, red)
    return image.reduce(_ZOOM)


@functools.cache
def book(rank: int) -> Image.Image:
    image, pen = _blank(BOOK, RANK_COLOURS[rank], PAPER, 5)
    middle = (image.width / 2, image.height / 2)
    pen.text(middle, RANK_NAMES[rank], "white", font(54), "mm", stroke_width=1)
    return image.reduce(_ZOOM)
