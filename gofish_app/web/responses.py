"""What the answers to both pages share."""

from __future__ import annotations

import json
from typing import Any

from fastapi import Response

from gofish_app.table.menu import DEFAULT_COACH, Menu
from gofish_env import RANK_NAMES, Rules
from gofish_env.rules import RANK_WORDS


def answer(**fields: Any) -> Response:
    """JSON, with dataclasses as objects. FastAPI's own encoder is slow on a long game."""
    text = json.dumps(fields, default=vars, separators=(",", ":"))
    return Response(text, media_type="application/json")


def describe_policies(menu: Menu) -> dict[str, Any]:
    policies = [{"name": name, "label": label} for name, label in menu.labels.items()]
    return {"policies": policies, "coaches": [menu.coach, DEFAULT_COACH]}


def describe_deck(rules: Rules) -> list[dict[str, str]]:
    return [
        {"name": RANK_NAMES[rank], "plural": f"{RANK_WORDS[rank]}s"} for rank in range(rules.ranks)
    ]
