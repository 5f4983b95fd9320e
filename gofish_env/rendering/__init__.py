"""Showing a game: the render modes, and the pictures of `rgb_array`."""

from gofish_env.rendering.modes import RENDER_FPS, RENDER_MODES, render, warn_of_no_mode

__all__ = ["RENDER_FPS", "RENDER_MODES", "render", "warn_of_no_mode"]
