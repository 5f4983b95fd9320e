import pickle

import gymnasium
import numpy as np
import pytest

from gofish_agents import best_response, evaluate, play_tournament
from gofish_env import Game, RecurrentPolicy, Refusal, Rules
from playing import Spy, first_legal, trace

RULES = Rules(players=3, ranks=6, hand_size=3)


class Diarist(RecurrentPolicy):
    """Keeps its seat and the number of its last ask, and checks both against the log."""

    def __init__(self):
        self.remembered = 0

    def initial_state(self, count):
        return np.full((count, 2), -1)

    def act_with_state(self, views, state, rng):
        for view, row in zip(views, state.tolist(), strict=True):
            askers = [event.seat for event in view.log if event.kind == "ask"]
            own = [number for number, seat in enumerate(askers) if seat == view.seat]
            assert row == ([view.seat, own[-1]] if own else [-1, -1])
            self.remembered += bool(own)
        return first_legal(views.action_mask), np.stack([views.seat, views.asks], axis=1)


def test_arena_keeps_a_state_for_each_game_and_seat():
    one, others = Diarist(), Diarist()
    result = evaluate(one, others, RULES, 30)
    assert result.win_share == evaluate(Spy(), Spy(), RULES, 30).win_share
    assert min(one.remembered, others.remembered) > 30


def test_it_plays_in_a_tournament_with_expert():
    diarist = Diarist()
    tournament = play_tournament([diarist, "expert"], games=10)
    assert set(tournament.ratings) == {"Diarist", "expert (greedy)"}
    assert diarist.remembered


@pytest.mark.parametrize("size", [None, 6])
def test_opponents_state_is_fresh_at_each_deal_and_pickles(size):
    diarist = Diarist()
    settings = {"rules": RULES, "opponents": [diarist, "easy", Diarist()]}
    make = gymnasium.make if size is None else gymnasium.make_vec
    env = make("GoFish-v0", **settings, **({} if size is None else {"num_envs": size}))
    env.reset(seed=0)
    trace(env, 23)
    buffers = []
    sent = pickle.dumps(env, 5, buffer_callback=lambda each: buffers.append(bytes(each.raw())))
    assert trace(pickle.loads(sent, buffers=buffers)) == trace(env)
    assert diarist.remembered > 5


@pytest.mark.parametrize(
    ("initial", "answer", "message"),
    [
        (lambda count: np.zeros(3), None, r"initial_state\(1\) .* not shape \(3,\)"),
        (lambda count: (np.zeros(count),) * 2, None, "one array .* not a tuple"),
        (np.zeros, lambda actions, state: actions, r"must return \(actions, state\)"),
        (np.zeros, lambda actions, state: (actions, state[:1]), r"a state of float64 \(1,\)"),
        (
            lambda count: np.zeros(count, int),
            lambda actions, state: (actions, state + 0.5),
            "float64 .* makes that int64",
        ),
    ],
)
def test_wrong_state_names_the_policy(initial, answer, message):
    class Careless(RecurrentPolicy):
        def initial_state(self, count):
            return initial(count)

        def act_with_state(self, views, state, rng):
            return answer(first_legal(views.action_mask), state)

    with pytest.raises(Refusal, match=message) as caught:
        evaluate(Careless(), games=10)
    assert "Careless" in str(caught.value)


def test_uses_that_keep_no_state_say_so():
    with pytest.raises(Refusal, match=r"Diarist remembers.*act_with_state"):
        Diarist().act(Game(seed=0).view(0), np.random.default_rng(0))
    with pytest.raises(Refusal, match=r"Diarist remembers.*exact solver"):
        best_response(Diarist(), Rules(ranks=3, suits=2, hand_size=1))
