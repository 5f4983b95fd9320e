"""From scores to actions. Ties are broken at random, since rank order is predictable."""

import numpy as np

from gofish_env.engine.jit import kernel
from gofish_env.utils.arrays import Array

# Rounding must not separate asks that a symmetric network or score rates alike.
TIE = 1e-5


@kernel
def pick_best(scores: Array, uniform: float) -> int:
    """One of the highest scores, chosen by a `uniform` in [0, 1). Illegal asks score -inf."""
    best = scores[0]
    for score in scores:
        best = score if score > best else best
    ties = 0
    for score in scores:
        ties += score >= best - TIE
    skip = int(uniform * ties)
    seen = chosen = 0
    for score in scores:
        seen += score >= best - TIE
        chosen += seen <= skip
    return chosen


def even_over_best(scores: Array) -> Array:
    """[view, action]: the probabilities with which `pick_best` chooses."""
    best = scores >= scores.max(axis=1, keepdims=True) - TIE
    return best / best.sum(axis=1, keepdims=True)


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def draw(probabilities: Array, rng: np.random.Generator) -> Array:
    """An action from each row. One of probability zero is never drawn."""
    totals = probabilities.cumsum(axis=1)
    return (totals <= rng.random((len(totals), 1)) * totals[:, -1:]).sum(axis=1)


@kernel
def _weight(score: float, best: float, ties: int) -> float:
    return (score >= best - TIE) / ties if ties else np.exp(score - best)


@kernel
def draw_from_logits(
    logits: Array, masks: Array, greedy: bool, uniforms: Array, actions: Array
) -> bool:
    """`draw` from `even_over_best` or `softmax` of the legal logits. False if one is not finite."""
    for row in range(len(logits)):
        scores, mask, best = logits[row], masks[row], -np.inf
        for action in range(len(mask)):
            if mask[action]:
                if not np.isfinite(scores[action]):
                    return False
                best = max(best, scores[action])
        ties, total, so_far = 0, 0.0, 0.0
        for action in range(len(mask) if greedy else 0):
            ties += (mask[action] != 0) & (scores[action] >= best - TIE)
        for action in range(len(mask)):
            if mask[action]:
                total += _weight(scores[action], best, ties)
        for action in range(len(mask)):
            if mask[action]:
                actions[row] = action
                so_far += _weight(scores[action], best, ties)
                if so_far > uniforms[row] * total:
                    break
    return True
