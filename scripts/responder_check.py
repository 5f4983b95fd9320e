"""A trained responder beside the exact best response: python scripts/responder_check.py"""

from gofish_agents import BOTS, best_response
from gofish_env import Rules
from gofish_train import train_responder

RULES = Rules(ranks=3, suits=4, hand_size=3)

if __name__ == "__main__":
    print("| Bot | Best response | Responder | Found |\n|---|--:|--:|--:|")
    for bot in BOTS:
        exact = best_response(bot, RULES).win_share
        found = train_responder(bot, RULES, steps=10**6, games=10**6, seed=2026, progress=False)
        share = (found.win_share - 0.5) / (exact - 0.5)
        margin = 50 * (found.high - found.low)
        cells = f"{100 * exact:.2f} | {100 * found.win_share:.2f} ±{margin:.2f} | {share:.0%}"
        print(f"| `{bot}` | {cells} |", flush=True)
