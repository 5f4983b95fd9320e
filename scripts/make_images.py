"""Make docs/images/table.png and docs/images/game.gif. Needs Playwright, and chromium on PATH."""

from __future__ import annotations

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from gofish_agents import load
from gofish_env import gofish_v0

IMAGES = Path(__file__).parents[1] / "docs" / "images"
PLAY = ["play", "easy", "hard", "expert", "--seed", "1", "--port", "0", "--no-browser"]
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
TURNS_BEFORE_SCREENSHOT = 4
MS_PER_ASK, MS_AT_END = 1100, 3500


def save_animation() -> None:
    """A whole game on a short deck, from the environment's own frames."""
    env = gofish_v0.env(players=3, ranks=7, hand_size=5, render_mode="rgb_array")
    env.reset(seed=1)
    policy, rng = load("hard"), np.random.default_rng(0)
    frames = [env.render()]
    while not (game := env.game).over:
        env.step(policy.act(game.view(game.mover), rng))
        frames.append(env.render())
    # One palette for all, so that the file stores only what changes.
    palette = Image.fromarray(np.vstack(frames)).quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    durations = [MS_PER_ASK] * len(rest) + [MS_AT_END]
    first.save(IMAGES / "game.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def play_with_the_coach(page: Page) -> None:
    page.click("#deal")
    page.select_option("#pace", "instant")
    for switch in page.get_by_role("switch").all():
        switch.check()
    for _ in range(TURNS_BEFORE_SCREENSHOT):
        page.locator(".stack.advised").first.click()
        revision = page.get_attribute("#table", "data-revision")
        page.locator("#moves .advised").first.click()
        page.wait_for_selector(f'#table:not([data-revision="{revision}"])')
        page.keyboard.press("d")
    page.locator(".stack.advised").first.click()
    page.select_option("#pace", "normal")
    page.mouse.move(0, 0)


def save_screenshot() -> None:
    command = [sys.executable, "-m", "gofish_app", *PLAY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            (url,) = re.findall(r"http\S+", next(iter(server.stdout or [])))
            with sync_playwright() as playwright:
                chromium = shutil.which("chromium")
                browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
                size = {"width": 1280, "height": 800}
                page = browser.new_page(viewport=size, reduced_motion="reduce")
                page.goto(url)
                play_with_the_coach(page)
                shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        finally:
            server.terminate()
    shot.quantize(256, kmeans=1500).save(IMAGES / "table.png", optimize=True)


if __name__ == "__main__":
    IMAGES.mkdir(parents=True, exist_ok=True)
    save_animation()
    save_screenshot()
