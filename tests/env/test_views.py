import numpy as np
import pytest

from gofish_agents import from_function
from gofish_env import Encoding, Game, GameBatch, Policy, Refusal, Rules, Views
from gofish_env.turns import play_turns
from playing import Spy, first_legal


def test_stack_joins_batches_and_single_views():
    batch, view = GameBatch(Rules(), 8, seed=0, keep_log=True), Game(seed=1).view(1)
    first = batch.views()
    batch.step(first_legal(first.action_mask))
    stacked = Views.stack([first, view, batch.views()])
    assert list(stacked) == [*first, view, *batch.views()]


@pytest.mark.parametrize("parts", [[], [Game(seed=0)], Game(seed=0).view(0)])
def test_stack_refuses_what_is_no_list_of_views(parts):
    with pytest.raises(Refusal, match="stack"):
        Views.stack(parts)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (GameBatch(Rules(), 2).views(), "rules"),
        (Game().view(0), "rules"),
        (GameBatch(Rules(), 2), "encoding"),
        (Game(), "rules"),
        (Encoding(Rules()), "size"),
        (Encoding(Rules()), "rules"),
    ],
)
def test_nothing_that_a_kernel_trusts_can_be_assigned(owner, name):
    with pytest.raises(AttributeError):
        setattr(owner, name, getattr(owner, name))


def play_out(policy, rules):
    batch = GameBatch(rules, 4, seed=0, autoreset=False, keep_log=True)
    lineups = np.zeros((4, rules.players), np.int64)
    play_turns(batch, np.arange(4), lineups, [policy], np.random.default_rng(0))
    return batch


def test_policy_of_few_asks_is_given_no_more_of_a_long_log():
    spy = Spy()
    spy.needs_log, spy.asks_read = True, 5
    assert play_out(spy, Rules(players=4, max_asks=300)).truncated.any()
    assert {views._logs.shape[1] for views in spy.views} == {5}


def test_few_asks_encode_as_the_whole_log_does():
    rules, short, whole = Rules(players=3, max_asks=60), [], []

    def choose(observations, masks):
        short.append(observations)
        return first_legal(masks)

    class WholeLog(Policy):
        needs_log = True

        def act_batch(self, views, rng):
            whole.append(Encoding(rules, "history", 5).encode(views))
            return first_legal(views.action_mask)

    play_out(from_function(choose, "history", history_length=5), rules)
    play_out(WholeLog(), rules)
    assert np.array_equal(np.concatenate(short), np.concatenate(whole))
