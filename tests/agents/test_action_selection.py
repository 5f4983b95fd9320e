import numpy as np

from gofish_agents.action_selection import TIE, draw, draw_best, even_over_best


def test_compiled_greedy_choice_is_the_plain_one():
    rng = np.random.default_rng(0)
    logits = rng.integers(4, size=(5000, 26)) * TIE * 0.6
    masks = (rng.random(logits.shape) < 0.4).astype(np.int8)
    masks[:, 7] = 1
    logits[masks == 0] = np.nan
    actions = np.empty(len(masks), np.int64)
    assert draw_best(logits, masks, np.random.default_rng(1).random(len(masks)), actions)
    plain = even_over_best(np.where(masks, logits, -np.inf))
    assert (actions == draw(plain, np.random.default_rng(1))).all()
    logits[-1, 7] = np.inf
    assert not draw_best(logits, masks, np.zeros(len(masks)), actions)
