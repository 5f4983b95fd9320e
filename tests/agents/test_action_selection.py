import numpy as np
import pytest

from gofish_agents.action_selection import TIE, draw, draw_from_logits, even_over_best, softmax


@pytest.mark.parametrize(
    ("greedy", "chances", "step"), [(True, even_over_best, TIE * 0.6), (False, softmax, 1)]
)
def test_compiled_choice_is_the_plain_one(greedy, chances, step):
    rng = np.random.default_rng(0)
    logits = (rng.integers(4, size=(5000, 26)) * step).astype(np.float32)
    masks = (rng.random(logits.shape) < 0.4).astype(np.int8)
    masks[:, 7] = 1
    logits[masks == 0] = np.nan
    actions, uniforms = np.empty(len(masks), np.int64), np.random.default_rng(1).random(len(masks))
    assert draw_from_logits(logits, masks, greedy, uniforms, actions)
    plain = chances(np.where(masks, logits.astype(np.float64), -np.inf))
    assert (actions == draw(plain, np.random.default_rng(1))).all()
    logits[-1, 7] = np.inf
    assert not draw_from_logits(logits, masks, greedy, uniforms, actions)
