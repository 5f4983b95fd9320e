"""Things that choose asks, and the arena that scores them."""

from gofish_agents.arena import Result, evaluate
from gofish_agents.bots import BOTS
from gofish_agents.functions import from_function
from gofish_agents.loading import load
from gofish_agents.network import save_onnx
from gofish_env import Policy

__all__ = ["BOTS", "Policy", "Result", "evaluate", "from_function", "load", "save_onnx"]
