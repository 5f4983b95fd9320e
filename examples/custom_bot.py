"""A bot of your own, scored against the built-in ones.

From this folder, `gofish eval custom_bot:Collector --against medium` scores it too.
"""

import numpy as np

import gofish_agents
from gofish_env import Policy, Rules, Views


class Collector(Policy):
    """Asks for a card that is known to be there, or else for the rank that it holds most of."""

    def act_batch(self, views: Views, rng: np.random.Generator) -> np.ndarray:
        players = views.rules.players
        # Actions count seats from the one after the mover: [view, offset].
        targets = (views.seat[:, None] + np.arange(1, players)) % players
        known = np.take_along_axis(views.known, targets[:, :, None], axis=1)
        scores = 10 * (known > 0) + views.hand[:, None, :]
        # Noise breaks ties, which would otherwise always go to the lowest rank.
        scores = (scores + rng.random(scores.shape)).reshape(len(views), -1)
        return np.where(views.action_mask, scores, -np.inf).argmax(axis=1)


if __name__ == "__main__":
    for against in ("random", "medium", "hard"):
        print(gofish_agents.evaluate(Collector(), against, Rules(players=3), games=6000))
