"""The five frozen bots."""

from gofish_agents.bots.policies import BOTS, Bot, HardBot, HardWeights, TipsBot, make_bot

__all__ = ["BOTS", "Bot", "HardBot", "HardWeights", "TipsBot", "make_bot"]
