import numpy as np
import pytest

from gofish_env import Encoding, GameBatch, Rules, sample_actions


@pytest.mark.parametrize("width", [1, 13, 16, 17, 39, 117])
@pytest.mark.parametrize("dtype", [np.int8, bool, np.float32])
def test_sample_actions_takes_the_nth_legal_action(width, dtype):
    odds = np.linspace(0, 1, 1500)[:, np.newaxis]
    masks = (-3 * (np.random.default_rng(0).random((1500, width)) < odds)).astype(dtype)
    uniforms = np.random.default_rng(1).random(len(masks))
    legal = map(np.flatnonzero, masks)
    wanted = [
        row[int(u * len(row))] if len(row) else 0 for row, u in zip(legal, uniforms, strict=True)
    ]
    for threads in (1, 2):
        assert sample_actions(masks, np.random.default_rng(1), threads=threads).tolist() == wanted


@pytest.mark.parametrize("rules", [Rules(), Rules(3, 2, 4, 2)], ids=str)
def test_rows_narrower_than_a_register_write_nothing_past_their_end(rules):
    size, actions = Encoding(rules).size, rules.num_actions
    observations, masks = np.full((3, size), 9, np.float32), np.full((20, actions), 9, np.int8)
    GameBatch(rules, 1, seed=0).observe(out=(observations[1:2], masks[1:2]))
    for rows in (observations, masks):
        assert (rows[1] <= 1).all()
        assert (np.delete(rows, 1, axis=0) == 9).all()
