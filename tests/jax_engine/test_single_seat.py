"""What the twins do not show: who is drawn, opponents of your own, and refusals."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import chisquare

from gofish_agents import Mixture, from_function, load
from gofish_agents.bots import TipsBot
from gofish_agents.bots.population import POPULATIONS
from gofish_agents.jax import SingleSeat, make, policy
from gofish_agents.jax.policies import by_number
from gofish_env import TASKS, GameBatch, Refusal, Rules, sample_actions
from gofish_env.jax import GoFish, Table, View, arrays
from playing import ROOT

pytestmark = pytest.mark.slow

SMALL = Rules(players=3, ranks=3, hand_size=3, must_hold=False)


def test_seats_and_members_are_drawn_independently_and_by_weight():
    env = SingleSeat(GoFish(SMALL), ["hard", {"easy": 1, "tips": 3}], every_ask=True)
    keys = jax.random.split(jax.random.key(0), 30_000)
    drawn = jax.jit(jax.vmap(lambda key: ((s := env.init(key)).seat, *s.opponents)))(keys)
    counts = np.bincount(np.ravel_multi_index(np.array(drawn), (3,) * 4))
    odds = np.einsum("s,a,b,c->sabc", [1 / 3] * 3, *[[4 / 8, 1 / 8, 3 / 8]] * 3)
    assert chisquare(counts, len(keys) * odds.ravel()).pvalue > 0.001


def test_every_bot_of_the_populations_has_its_own_probabilities():
    rules, rng = TASKS["GoFishAdapt-v1"].rules, np.random.default_rng(0)
    parts = (load(name).members for name in POPULATIONS)
    bots = [TipsBot([2, 5]), TipsBot(), *(e for part in parts for e in part if hasattr(e, "style"))]
    batch = GameBatch(rules, 400, seed=0)
    for step in range(90):  # each game stops at an ask of its own
        games = np.flatnonzero(np.arange(400) % 90 > step)
        batch.step(sample_actions(batch.observe()[1], rng)[games], games)
    views, logits = batch.views(), by_number(bots, rules)
    names = ["mover", "asks", "pond_size", "hand_sizes", "book_owners", "known", "could", "ask_age"]
    table = Table(*(getattr(views, name).astype(int) for name in names), None, None, None)
    view = View(table.mover, views.hand.astype(int), table)
    chances = jax.jit(jax.vmap(lambda *given: jax.nn.softmax(logits(*given)), (0, None)))
    for number, bot in enumerate(bots):
        np.testing.assert_allclose(chances(view, number), bot.probabilities(views), atol=1e-6)


def test_your_own_network_changes_its_weights_without_compiling_again():
    game, traces = GoFish(SMALL), []

    @jax.jit
    def opponents_asks(weights):
        traces.append(None)
        env = SingleSeat(game, lambda view: game.encode(view) @ weights, every_ask=True)

        def first_ask(key):
            state = env.init(key)
            return env.step(state, 0, key).game.table.recent_asks[0, 2], state.to_move

        return jax.vmap(first_ask)(jax.random.split(jax.random.key(0), 30))

    for rank in (1, 2):
        ranks, own = opponents_asks(np.tile(50 * np.eye(6)[rank], (game.encoding.size, 1)))
        assert set(np.array(ranks)[~np.array(own)]) == {rank}
    assert len(traces) == 1


@pytest.mark.parametrize(
    ("logits", "odds"),
    [
        ([0, 9, np.log(3), 9], [1, 0, 3, 0]),
        ([-np.inf] * 4, [1, 0, 1, 0]),
        ([np.nan] * 4, [1, 0, 1, 0]),
    ],
)
def test_an_ask_is_legal_and_from_the_softmax_whatever_the_logits(logits, odds):
    uniforms = np.r_[0, np.arange(1, 2000, 2) / 2000, 1 - 2**-24]
    draws = jax.jit(jax.vmap(arrays.draw, (None, None, 0)))
    asks = draws(np.float32(logits), np.arange(4) % 2 == 0, uniforms)
    assert set(asks.tolist()) == {0, 2}
    assert np.bincount(asks[1:-1], minlength=4).tolist() == [
        1000 * each / sum(odds) for each in odds
    ]


def test_step_keeps_a_finished_series_and_reports_it_once():
    env = SingleSeat(GoFish(SMALL, "hand"), "random", "random", every_ask=True, series=2)

    def run(key):
        keys = jax.random.split(key, 150)
        return jax.lax.scan(lambda s, key: 2 * (env.step(s, 0, key),), env.init(key), keys)[1]

    states = jax.tree.map(np.array, jax.jit(jax.vmap(run))(jax.random.split(jax.random.key(0), 20)))
    assert (np.diff(states.terminated.astype(int)) >= 0).all()
    assert states.terminated[:, -1].all()
    assert (states.games_played[:, -1] == 1).all()
    assert states.win_share.any()
    assert states.reward.sum(axis=1) == pytest.approx(
        3 * states.win_share.sum(axis=1) - 1, abs=1e-5
    )


def test_what_jax_cannot_play_is_refused():
    game, key = GoFish(), jax.random.key(0)
    files = (
        ROOT / "tests/train/data/run_version_1",
        ROOT / "tests/agents/neural/data/policy_v1.onnx",
    )
    for call, reason in [
        (lambda: make("GoFishAdapt-v9"), "no task named"),
        (lambda: SingleSeat(game, "expert"), 'cannot play "expert"'),
        (lambda: SingleSeat(game, "hard=1+search=1"), 'cannot play "search'),
        (lambda: SingleSeat(game, from_function(lambda _, masks: masks.argmax(1))), "cannot play"),
        (lambda: SingleSeat(game, files[1]), "JAX cannot play"),
        (lambda: SingleSeat(game, files[0]), "was made for"),
        (lambda: SingleSeat(game, []), "at least one"),
        (lambda: SingleSeat(game, {jnp.sin: -1}), "at least 0"),
        (lambda: SingleSeat(game, on_illegal="raise"), "lose, random"),
        (lambda: SingleSeat(game, series=0), "series"),
        (lambda: SingleSeat(game, every_ask="yes"), "every_ask"),
        (lambda: policy(Mixture({"hard": 1, "easy": 1})), "SingleSeat also takes mixtures"),
        (lambda: SingleSeat(game, lambda view: view.hand[1:]).init(key), "13 logits"),
        (lambda: SingleSeat(game, GoFish(observation="history").encode).init(key), "more asks"),
    ]:
        with pytest.raises(Refusal, match=reason):
            jax.eval_shape(call)
