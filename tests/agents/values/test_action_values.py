import numpy as np
import pytest

from every_game import exact_action_values
from gofish_agents import action_values, load
from gofish_agents.values.action_values import rate_ask
from gofish_env import Game, Refusal, Rules
from playing import played_out
from tables import bot_record, twin_deck


def rng():
    return np.random.default_rng(0)


def positions(rules, seeds):
    for seed in seeds:
        record = bot_record(rules, seed, "random")
        for step in range(len(record.actions)):
            game = Game.replay(rules, record.deck, record.actions[:step])
            if len(game.view(game.mover).legal_actions()) > 1:
                yield game.view(game.mover), record.actions[:step]


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules", [Rules(ranks=3, suits=3, hand_size=2), Rules(3, 4, 2, 2, max_asks=12)], ids=str
)
def test_values_are_the_exact_ones_on_a_small_deck(rules):
    widest_gap = 0
    for view, actions in positions(rules, range(4)):
        exact = exact_action_values(view, actions, load("hard"))
        assert action_values(view, rng(), 8000, values=played_out(1)) == pytest.approx(
            exact, abs=0.02
        )
        widest_gap = max(widest_gap, np.ptp(exact[view.legal_actions()]))
    assert widest_gap > 0.06


def test_values_come_from_the_view_alone():
    record = bot_record(Rules(), 3)
    game = Game.replay(record.rules, record.deck, record.actions[:9])
    twin = Game.replay(
        record.rules, twin_deck(record.rules, record.deck, game.actions, game.mover), game.actions
    )
    values, same = (action_values(each.view(game.mover), rng()) for each in (game, twin))
    assert np.array_equal(values, same)
    assert np.array_equal(values > -np.inf, game.view(game.mover).action_mask)
    assert 0 < values[values > -np.inf].min() < values.max() < 1


def test_asks_that_differ_only_in_the_name_of_the_rank_are_worth_the_same():
    view = Game(Rules(), seed=0).view(0)
    singles = action_values(view, rng())[view.hand == 1]
    assert len(singles) > 1
    assert np.ptp(singles) < 1e-12


@pytest.mark.slow
def test_noise_does_not_count_as_a_loss():
    noise, view = rng(), Game(Rules(players=4), seed=0).view(0)

    def pure_noise(batch):
        return noise.random((len(batch), 4))

    ratings = [rate_ask(view, view.legal_actions()[0], noise, 32, pure_noise) for _ in range(150)]
    flagged = [each for each in ratings if each.cost or each.best != view.legal_actions()[0]]
    assert len(flagged) <= 2
    assert np.mean([each.fair_cost for each in ratings]) == pytest.approx(0, abs=0.01)


@pytest.mark.slow
def test_a_cost_is_the_exact_gap_or_else_nothing():
    rules, costs, values = Rules(ranks=3, suits=3, hand_size=2), [], played_out(1)
    for view, actions in positions(rules, range(4)):
        exact = exact_action_values(view, actions, load("hard"))
        for action in view.legal_actions():
            best, cost, _ = rate_ask(view, action, rng(), 256, values)
            assert cost == pytest.approx(exact[best] - exact[action], abs=0.06)
            assert (cost > 0) == (exact[best] > exact[action]) == (best != action)
            assert cost > 0 or exact.max() - exact[action] < 0.12
            costs.append(cost)
    assert min(costs) == 0 < max(costs)


def test_bad_arguments_are_refused():
    game = Game(Rules(), seed=0)
    for arguments, message in [
        ((game, rng()), "one seat's View"),
        ((game.view(1), rng()), "not to move"),
        ((game.view(0), 0), "rng must be a generator"),
        ((game.view(0), rng(), 0), "samples must be"),
    ]:
        with pytest.raises(Refusal, match=message):
            action_values(*arguments)
