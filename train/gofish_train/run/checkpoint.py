"""`checkpoint.pt`: tensors and plain values only, so that opening one runs no code."""

import io
from pathlib import Path
from typing import Any

import torch

from gofish_agents.formats import TooNew, check_format_version
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import write_atomically

# Version 1 has a smaller shared network, which grows as a policy loads it.
FORMAT_VERSION = 2


def write_checkpoint(path: Path, state: dict[str, Any]) -> None:
    # In memory first, since torch.save hides a full disk behind an error of its own.
    content = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **state}, content)
    write_atomically(path, content.getvalue())


def read_checkpoint(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise Refusal(f"there is no checkpoint at {path}. Put it back, or train in another folder.")
    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        check_format_version(str(path), state["format_version"], FORMAT_VERSION)
        # Not isfinite: a user's network may keep a mask of infinities.
        sound = not any(each.isnan().any() for each in state["learner"]["weights"].values())
    except TooNew:
        raise
    except Exception:  # torch's errors share no base class
        raise Refusal(f"{path} is damaged or is not a checkpoint.") from None
    if not sound:
        raise Refusal(
            f"{path} holds weights that are not finite numbers: the file is damaged, or its run "
            "diverged. Start a new run."
        )
    return state
