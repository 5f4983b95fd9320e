"""What `render()` does in every environment."""

import warnings
from typing import Any

from gofish_env.game import Game

RENDER_MODES = ["human", "ansi", "rgb_array"]
RENDER_FPS = 2


def render(game: Game, mode: str | None) -> Any:
    """Show the table with all cards open."""
    if mode == "ansi":
        return str(game)
    if mode == "rgb_array":
        from gofish_env.rendering.frames import draw_table  # only pictures need Pillow

        return draw_table(game)
    if mode == "human":
        print(game, end="\n\n")
    else:
        warn_of_no_mode()
    return None


def warn_of_no_mode() -> None:
    warnings.warn("render() shows nothing without a render_mode.", stacklevel=4)
