"""What an accelerator needs: no loop of unknown length, few shuffles, few bytes, and sharding."""

import jax
import jax.extend
import numpy as np
import pytest
from jax.sharding import PartitionSpec

from gofish_agents.jax import SingleSeat, make
from gofish_env import Rules
from gofish_env.jax import GoFish
from gofish_env.jax.play import Spare
from gofish_env.rules import PRESETS

pytestmark = pytest.mark.slow

SMALL = Rules(ranks=3, suits=3, hand_size=2)
GAMES = PartitionSpec("games")


def loops(jaxpr):
    inner = (loops(each) for each in jax.extend.core.subjaxprs(jaxpr))
    return ({each.primitive.name for each in jaxpr.eqns} & {"while", "scan", "cond"}).union(*inner)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_only_loop_of_a_step_is_the_shuffle_and_a_spare_has_none(preset, strict):
    env, key = GoFish(Rules.preset(preset, players=3)), jax.random.key(0)
    state = jax.eval_shape(env.init, key)
    assert loops(jax.make_jaxpr(env.step_and_reset)(state, 0, key).jaxpr) == {"scan"}
    state = jax.eval_shape(env.with_spare, state, key)
    assert not loops(jax.make_jaxpr(env.step_and_reset)(state, 0, key).jaxpr)
    assert sum(each.size * each.dtype.itemsize for each in jax.tree.leaves(state.game)) < 256


def with_spares(env):
    """The states of 20 games on two devices, and a rollout of 40 steps, under the default mesh."""

    def rollout(state, key):
        def step(state, key):
            state = env.step_and_reset(state, state.legal_action_mask.argmax(), key)
            return state, (state.terminated, state.game.table.over, state.game.deck)

        return jax.lax.scan(step, env.with_spare(state, key), jax.random.split(key, 40))

    states = jax.jit(jax.vmap(env.init))(sharded_keys(0))
    return states._replace(spare=Spare(states.game, states.terminated)), jax.vmap(rollout)


def sharded_keys(seed):
    return jax.device_put(jax.random.split(jax.random.key(seed), 20), GAMES)


@pytest.fixture
def mesh():
    with jax.set_mesh(jax.make_mesh((2,), ("games",))):
        yield


@pytest.mark.parametrize("is_one_seat", [False, True])
def test_both_devices_use_each_spare_once(is_one_seat, mesh, strict):
    env = SingleSeat(GoFish(SMALL), "easy", every_ask=True) if is_one_seat else GoFish(SMALL)
    first, rollout = with_spares(env)
    compiled = jax.jit(rollout)
    states, one = compiled(first, sharded_keys(1))
    assert len(states.observation.addressable_shards[1].data) == 10
    ended, waiting, decks = map(np.array, one)
    later_ended, _, later_decks = map(np.array, compiled(states, sharded_keys(2))[1])
    assert (ended.sum(axis=1) == 1).all()
    assert not (ended & waiting).any()
    assert waiting[:, -1].all()
    assert later_ended[:, 0].all()  # the end that was held back
    assert (decks[:, -1] != decks[:, 0]).any(axis=1).all()
    assert (decks[:, -1] != later_decks[:, 0]).any(axis=1).all()
    if is_one_seat:
        by_hand = jax.jit(jax.shard_map(rollout, in_specs=GAMES, out_specs=GAMES))
        seen = by_hand(first, sharded_keys(1))[0].observation
        assert np.array_equal(seen, states.observation)


def test_loops_and_networks_can_be_sharded_too(mesh):
    rules = Rules(3, ranks=5, suits=2, hand_size=2, refill=2, refill_at_once=True)
    envs = GoFish(rules, "since_last"), make("GoFishAdapt-v0")

    @jax.vmap
    def play(key):
        return [
            jax.lax.scan(
                lambda s, _, e=env: (e.step_and_reset(s, 0, key), None), env.init(key), length=1
            )[0]
            for env in envs
        ]

    for sharded in (play, jax.shard_map(play, in_specs=GAMES, out_specs=GAMES)):
        states = jax.eval_shape(sharded, sharded_keys(0))
        assert all(each.sharding.spec[0] == "games" for each in jax.tree.leaves(states))
