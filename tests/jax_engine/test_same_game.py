"""Both engines on the same decks and asks."""

import itertools
import random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import chisquare

from gofish_agents import BOTS, load
from gofish_agents.jax import policy
from gofish_env import Encoding, GameBatch, Refusal, Rules, sample_actions
from gofish_env.jax import GoFish, arrays, play
from gofish_env.observations import ENCODINGS
from gofish_env.rules import RULE_FIELDS

pytestmark = pytest.mark.slow

GAMES, TABLES = 64, 10


def seeded_tables():
    """Each field of `Rules` goes through its values in an order of its own. A rule that is added
    there is played here at once, and so fails until both engines know it."""
    small = {"ranks": (13, 5, 7, 9), "hand_size": (2, 3, 4, 1), "refill": (0, 1, 2, 5, 1, 3)}
    small |= {"max_asks": (1000, 1000, 40)}
    rng, columns = random.Random(0), {}
    for name, field in RULE_FIELDS.items():
        values = small.get(name) or field.choices or (False, True)
        if name not in small and field.kind is int:
            values = range(field.low, field.high + 1)
        columns[name] = rng.sample(list(itertools.islice(itertools.cycle(values), TABLES)), TABLES)
    for row in zip(*columns.values(), strict=True):
        fields = dict(zip(columns, row, strict=True))
        fields["ranks"] = max(fields["ranks"], fields["players"])
        largest = (fields["ranks"] * fields["suits"] - 1) // fields["players"]
        yield Rules(**fields | {"hand_size": min(fields["hand_size"], largest)})


ALL_TABLES = [
    Rules(),
    Rules.preset("draw_five", players=3, ranks=6, suits=2, hand_size=2, refill=2),
]
ALL_TABLES += seeded_tables()
# Policies double a table's time to compile, so they play only where their code branches.
POLICIES = {0: [*BOTS, "master"], 2: BOTS, 5: [*BOTS, "master"], 7: BOTS}


@pytest.mark.parametrize(("nth", "rules"), list(enumerate(ALL_TABLES)), ids=str)
def test_every_mask_observation_reward_ending_and_policy_is_the_main_engines(nth, rules):
    rng, reward = np.random.default_rng(nth), ("win", "books")[nth % 2]
    observation = ENCODINGS[nth % 5]
    env = GoFish(rules, observation, reward, 5)
    options = {"observation": observation, "history_length": 5, "reward": reward}
    batch = GameBatch(rules, GAMES, seed=0, autoreset=False, keep_log=True, **options)
    decks = rng.permuted(np.tile(np.arange(rules.deck_size) // rules.suits, (GAMES, 1)), axis=1)
    batch.reset(decks=decks)
    state = jax.jit(jax.vmap(lambda deck: env.init(jax.random.key(0), deck)))(decks)
    step = jax.jit(jax.vmap(env.step))
    # For any seat: the whole table memory, or at one table each what is read from the asks.
    other = (
        GoFish(rules, observation, reward, 5, True) if nth in (3, 4) else GoFish(rules, "belief")
    )
    observe = jax.jit(jax.vmap(other.observe))
    names = POLICIES.get(nth, [])
    chances = jax.jit(jax.vmap(lambda s: [jnp.exp(policy(n, rules)(env.view(s))) for n in names]))
    wanted = np.zeros((GAMES, rules.players))
    while True:
        over, (observations, masks) = batch.over, batch.observe()
        assert np.array_equal(state.terminated, over & ~batch.truncated)
        assert np.array_equal(state.truncated, batch.truncated)
        assert np.array_equal(state.current_player, batch.movers)
        assert np.array_equal(state.legal_action_mask, masks | over[:, None])
        np.testing.assert_allclose(state.rewards, wanted, atol=1e-6)
        np.testing.assert_allclose(state.observation, observations, atol=1e-6)
        views = batch.views(seats=(seats := rng.integers(rules.players, size=GAMES)))
        np.testing.assert_allclose(observe(state, seats), other.encoding.encode(views), atol=1e-6)
        if over.all():
            break
        for name, ours in zip(names, names and chances(state), strict=True):
            theirs = load(name).probabilities(batch.views()[~over])
            np.testing.assert_allclose(np.array(ours)[~over], theirs, atol=1e-4, err_msg=name)
        actions = sample_actions(masks | over[:, None], rng)
        at_random = (np.arange(GAMES) < 8) & (rng.random(GAMES) < 0.1)
        actions[at_random] = rng.integers(rules.num_actions, size=at_random.sum())
        legal, wanted = masks[np.arange(GAMES), actions] > 0, np.zeros_like(wanted)
        played, lost = np.flatnonzero(legal), np.flatnonzero(~legal & ~over)
        wanted[played], wanted[lost] = batch._step(played, actions[played])[0], batch._forfeit(lost)
        state = step(state, actions)


def test_the_tables_have_every_choice_and_size():
    for name, field in RULE_FIELDS.items():
        wanted = {"players": range(2, 11), "suits": (2, 3, 4)}.get(name, field.choices or ())
        assert {getattr(rules, name) for rules in ALL_TABLES} >= {*wanted}
    for name in ("must_hold", "ends", "refill", "go_again"):
        met = {getattr(ALL_TABLES[nth], name) for nth in POLICIES}
        assert met > {getattr(Rules, name)}
        assert met & {False, "first_out", "never"}  # False is a refill of 0 too
    assert play.SUPPORTED_RULES.keys() == RULE_FIELDS.keys() - {"max_asks"}


def test_the_shuffle_is_fair():
    keys = arrays.streams(jax.random.key(0), 45_000)
    small = jax.jit(jax.vmap(lambda key: play.shuffle(Rules(2, 3, 2, 1), key)))(keys)
    counts = np.unique(small, axis=0, return_counts=True)[1]
    assert len(counts) == 90
    assert chisquare(counts).pvalue > 0.001
    decks = np.array(jax.jit(jax.vmap(lambda key: play.shuffle(Rules(), key)))(keys))
    assert (np.sort(decks) == np.arange(52) // 4).all()
    assert chisquare(np.bincount((decks + 13 * np.arange(52)).ravel())).pvalue > 0.001
    assert (decks[:, 1:] == decks[:, :-1]).mean() == pytest.approx(3 / 51, abs=0.001)


def test_an_observation_does_not_change_with_the_hidden_cards():
    env = GoFish(Rules(players=3, must_hold=False), "belief", every_ask=True)
    # Seat 0 is dealt the same, and nobody holds or draws a king. All else differs.
    decks = np.tile(np.arange(52) // 4, (2, 1))
    hidden = np.r_[1:21:3, 2:21:3, 21:48]
    decks[1, hidden] = np.random.default_rng(0).permutation(decks[1, hidden])

    def seen(deck):
        state, _ = jax.lax.scan(
            lambda state, _: (env.step(state, 12), None), env.init(None, deck), length=2
        )
        own_card = state.game.deck[21]
        return env.observe(state, 0), env.observe(state, 1), own_card

    decks[1, np.flatnonzero(decks[1] == 5)[-1]], decks[1, 21] = decks[1, 21], 5
    own, others, drawn = jax.jit(jax.vmap(seen))(decks)
    assert drawn.tolist() == [5, 5]
    assert np.array_equal(*own)
    assert not np.array_equal(*others)


def test_an_autoreset_pays_the_old_game_and_shows_a_live_new_one():
    env = GoFish(Rules(ranks=2, suits=2, hand_size=2))  # a third of its deals end at once

    def step(state, key):
        state = env.step_and_reset(state, state.legal_action_mask.argmax(), key)
        return state, (state, env.final_observation(state, 1))

    keys = jax.random.split(jax.random.key(0), 60)
    states, finals = jax.jit(lambda: jax.lax.scan(step, env.init(keys[0]), keys)[1])()
    assert states.terminated.tolist() == [False, True] * 30
    assert np.array_equal(states.game.table.asks, ~states.terminated)
    assert (states.rewards[1::2] == jnp.array([1, -1])).all()
    assert len(np.unique(states.game.deck, axis=0)) == 4
    assert (env.encoding.decode(finals[1::2])["books"].sum(axis=2) == jnp.array([0, 2])).all()


def test_bad_input_loses_or_is_refused():
    env = GoFish(Rules(must_hold=False))
    state, misdealt = (jax.jit(env.init)(None, np.arange(52) % ranks) for ranks in (13, 14))
    lost = jax.jit(jax.vmap(env.step, (None, 0)))(state, jnp.array([-1, 13]))
    assert lost.rewards.tolist() == [[-1, 1]] * 2
    assert arrays.one_integer("an action", np.int64(2**32)) > 13
    shown = jax.vmap(lambda seat: (env.view(state, seat).hand, env.observe(state, seat)))
    hands, seen = map(np.array, jax.jit(shown)(np.array([-1, 0, 1, 2])))
    assert hands.sum(axis=1).tolist() == [0, 7, 7, 0]
    assert np.isnan(seen).mean(axis=1).tolist() == [1, 0, 0, 1]
    assert misdealt.terminated
    assert not misdealt.game.hands.any()
    for call, reason in [
        (lambda: env.init(None, deck=[0] * 52), "holds 52 of rank 0"),
        (lambda: env.init(None, deck=[0]), r"shape \(52,\)"),
        (lambda: env.step(state, 1.0), "one integer"),
        (lambda: env.observe(state, 2), "seat"),
        (lambda: env.observe(state, jnp.int32(2)), "seat"),
        (lambda: env.view(state, np.array(-1)), "seat"),
        (lambda: jax.jit(env.view)(state, 0.5), "one integer"),
        (lambda: GoFish(Rules(players=3)).observe(state), "3 seats"),
        (lambda: policy("hard", Rules(players=3))(env.view(state)), "3 seats"),
        (lambda: GoFish(observation=Encoding), "no observation named"),
    ]:
        with pytest.raises(Refusal, match=reason):
            call()
