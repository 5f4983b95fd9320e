import json
import random

import numpy as np
import pytest

from gofish_env import Encoding, Rules
from gofish_env.signatures import observation_signature, reward_signature, same_signature

RULES = Rules(players=3)


def fields(views):
    return np.hstack([views.hand, views.known[:, 0], 1000 * views.pond_size[:, None]]) / 4


def of_observation(function):
    return observation_signature(Encoding(RULES, function))


def changed(change):
    return of_observation(lambda views: change(fields(views), views))


def test_stored_signatures_still_match():
    observed = [27.0, 6.8689475, -1.3548631, 0.072407, 1.5016701]
    observed += [0.008768, 0.6039674, 0.1181771, 0.3001093, -1.5336674]
    paid = [3.0, -2.4752352, 0.0153501, 0.0074795, -0.091817]
    paid += [0.0102713, 0.0003357, 0.0177261, -0.0161645, 0.0776426]
    assert same_signature(of_observation(fields), observed + [0] * 10)
    assert same_signature(reward_signature(RULES, lambda step: step.win_reward), paid + [0] * 10)


def test_rounding_and_json_change_nothing():
    rng = np.random.default_rng(0)
    rounding = 1 + 1e-6 * rng.standard_normal(27)
    stored = json.loads(json.dumps(changed(lambda values, _: values * rounding[: values.shape[1]])))
    assert same_signature(stored, of_observation(fields))


@pytest.mark.parametrize(
    "change",
    [
        lambda values, _: values[:, [1, 0, *range(2, 27)]],
        lambda values, _: values * np.where(np.arange(27) == 14, -1, 1),
        lambda values, _: values * 1.01,
        lambda values, _: np.pad(values, [(0, 0), (0, 1)]),
        lambda values, views: values * (views.asks > 0)[:, None],
        lambda values, views: values * (views.books.sum(axis=1) < 12)[:, None],
        lambda values, _: values + np.random.default_rng().normal(0, 0.1, values.shape),
    ],
)
def test_an_edited_observation_differs(change):
    assert not same_signature(changed(change), of_observation(fields))


@pytest.mark.parametrize("rules", [RULES, Rules(players=10, must_hold=False), Rules()])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_a_reward_that_differs_only_at_the_end_differs(rules, scale):
    def paying(at_end):
        return reward_signature(rules, lambda s: scale * (s.book_reward + at_end * s.win_reward))

    assert same_signature(paying(1), paying(1))
    assert not same_signature(paying(1), paying(-1))


def test_a_noisy_function_is_known_by_its_mean():
    rng = np.random.default_rng(0)

    def noisy(sign):
        return reward_signature(RULES, lambda s: sign * s.win_reward + rng.normal(0, 0.05, (1, 3)))

    first = noisy(1)
    assert all(same_signature(first, noisy(1)) for _ in range(3))
    assert not same_signature(first, noisy(-1))


def test_global_streams_are_left_alone_and_do_not_matter():
    def noisy(views):
        return fields(views) + np.random.rand() + random.random()  # noqa: NPY002

    encoding = Encoding(RULES, noisy)
    first = observation_signature(encoding)
    Encoding(RULES, noisy)  # moves the streams on
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    assert observation_signature(encoding) == first
    assert random.getstate() == python
    np.testing.assert_equal(np.random.get_state(), numpy)  # noqa: NPY002


def test_built_ins_need_no_signature():
    assert observation_signature(Encoding(RULES)) == reward_signature(RULES, "win") == []
    assert same_signature([], [])
    assert not same_signature([], of_observation(fields))
