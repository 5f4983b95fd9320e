import numpy as np
import pytest

from gofish_env import GameBatch, Refusal, Rules, sample_actions, seat_advantages


def rollout(players, steps=40, games=5):
    rules = Rules(players=players, ranks=6, suits=2, hand_size=2)
    batch, rng, rows = GameBatch(rules, games, 0, reward="books"), np.random.default_rng(0), []
    for _ in range(steps):
        movers = batch.movers
        rewards, terminated, truncated = batch.step(sample_actions(batch.observe()[1], rng))
        rows.append((movers, rewards, rng.normal(size=games), terminated | truncated))
    return [np.stack(column) for column in zip(*rows, strict=True)]


def plain_advantage(start, movers, rewards, values, ends, last_values, gamma, gae_lambda):
    """Walks forward through one game's column, from one own ask to the next."""
    seat, earned = movers[start], 0.0
    for step in range(start, len(movers)):
        if step > start and movers[step] == seat:
            later = plain_advantage(
                step, movers, rewards, values, ends, last_values, gamma, gae_lambda
            )
            return earned + gamma * values[step] - values[start] + gamma * gae_lambda * later
        earned += rewards[step, seat]
        if ends[step]:
            return earned - values[start]
    return 0.0 if last_values is None else earned + gamma * last_values[seat] - values[start]


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize(("players", "gamma", "gae_lambda"), [(2, 1, 1), (3, 0.9, 0.7), (5, 1, 0)])
def test_advantages_match_the_plain_oracle(players, gamma, gae_lambda, bootstrap):
    columns = rollout(players)
    assert columns[3].sum() > 5
    last = np.random.default_rng(1).normal(size=(5, players)) if bootstrap else None
    found = seat_advantages(*columns, last_values=last, gamma=gamma, gae_lambda=gae_lambda)
    for (step, game), advantage in np.ndenumerate(found):
        one_game = [column[:, game] for column in columns]
        ahead = last[game] if bootstrap else None
        wanted = plain_advantage(step, *one_game, ahead, gamma, gae_lambda)
        assert advantage == pytest.approx(wanted, abs=1e-5)


def test_loser_is_not_paid_for_the_winners_last_ask():
    movers, rewards = [[0], [1]], [[[0, 0]], [[-1, 1]]]
    assert seat_advantages(movers, rewards, [[0], [0]], [[0], [1]]).tolist() == [[-1], [1]]


@pytest.mark.parametrize("also_in_ends", [0, 1])
def test_a_cut_off_game_does_not_pay_the_losing_seat_to_stall(also_in_ends):
    movers, values = [[0], [1], [0], [1], [0]], [[-0.8], [0.8], [-0.8], [0.8], [0.0]]
    rewards = [[[0, 0]]] * 4 + [[[1, -1]]]  # the next game's win must not reach back
    ends, truncated = [[0], [0], [0], [also_in_ends], [1]], [[0], [0], [0], [1], [0]]
    found = seat_advantages(movers, rewards, values, ends, truncated=truncated)
    assert found.ravel().tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": np.zeros((40, 5))}, r"\(steps, games, seats\)"),
        ({"values": np.zeros((40, 5, 1))}, r"values must have shape \(40, 5\)"),
        ({"values": np.full((40, 5), np.nan)}, "values must be finite"),
        ({"movers": np.full((40, 5), 2)}, "from 0 to 1"),
        ({"last_values": np.zeros(5)}, r"last_values must have shape \(5, 2\)"),
        ({"gamma": 1.5}, "gamma must be"),
    ],
)
def test_bad_rollout_says_why(change, message):
    given = dict(zip(("movers", "rewards", "values", "ends"), rollout(2), strict=True))
    with pytest.raises(Refusal, match=message):
        seat_advantages(**given | change)
