"""Random play through each interface, ours and OpenSpiel's.

Each function returns a workload: call it to play a little, and it returns the asks played. Dealing
and choosing are in the work on both sides. OpenSpiel's chance nodes are not counted as asks.
"""

import random
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation
from shimmy.openspiel_compatibility import OpenSpielCompatibilityV0
from timing import Workload

from gofish_agents import evaluate, load, play_tournament
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_env import GameBatch, Rules, Step, Views, gofish_v0, sample_actions


def rules_like_peer(players: int) -> Rules:
    return Rules.preset("five_card", players=players)


def peer_game(players: int) -> Any:
    return pyspiel.load_game("go_fish", {"players": players})


def _chooser() -> Callable[[Any], int]:
    """An even choice from a mask. `Discrete.sample(mask)` costs more than a step of ours."""
    uniform = random.Random(0).random

    def choose(mask: Any) -> int:
        legal = mask.nonzero()[0]
        return int(legal[int(uniform() * len(legal))])

    return choose


def _aec_loop(env: Any, sample_space: bool) -> Workload:
    """The usual loop, one game a call."""
    seeds, space = random.Random(0), env.action_space("player_0")
    space.seed(0)
    choose = space.sample if sample_space else _chooser()

    def play() -> int:
        env.reset(seed=seeds.getrandbits(32))
        asks = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, info = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(choose((info or observation)["action_mask"]))
                asks += 1
        return asks

    return play


def our_aec(sample_space: bool) -> Workload:
    return _aec_loop(gofish_v0.env(rules=rules_like_peer(2)), sample_space)


def peer_aec(sample_space: bool) -> Workload:
    return _aec_loop(OpenSpielCompatibilityV0(game_name="go_fish"), sample_space)


def our_batch(players: int, size: int, threads: int = 1, reuse: bool = False) -> Workload:
    batch = GameBatch(rules_like_peer(players), size, seed=0, observation="memory", threads=threads)
    rng, out = np.random.default_rng(0), batch.observe() if reuse else None

    def play() -> int:
        _, masks = batch.observe(out=out)
        batch.step(sample_actions(masks, rng, threads=threads))
        return size

    return play


def peer_steps(players: int, reuse: bool = False) -> Workload:
    """`reuse` writes the tensor into one buffer, which is the quickest way from Python."""
    game, uniform = peer_game(players), random.Random(0).random
    observe = make_observation(game).set_from if reuse else pyspiel.State.observation_tensor

    def play() -> int:
        state, asks = game.new_initial_state(), 0
        while (mover := state.current_player()) != terminal:
            if mover == chance:
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), uniform())[0])
            else:
                observe(state, mover)
                legal = state.legal_actions()
                state.apply_action(legal[int(uniform() * len(legal))])
                asks += 1
        return asks

    terminal, chance = int(pyspiel.PlayerId.TERMINAL), int(pyspiel.PlayerId.CHANCE)
    return play


def our_arena(players: int, games: int) -> Workload:
    rules, bot = rules_like_peer(players), load("random")
    with play_pairings([Pairing(bot, bot, games)], rules, 0) as [rounds]:
        asks = sum(int(played.batch.asks.sum()) for played in rounds)

    def play() -> int:
        evaluate(bot, bot, rules, games, seed=0)
        return asks

    return play


def peer_arena(players: int, games: int) -> Workload:
    """Every call plays the same games, so their asks are counted once, off the clock."""
    game = peer_game(players)

    def finished_states() -> Any:
        bots = [pyspiel.make_uniform_random_bot(seat, seat) for seat in range(players)]
        for seed in range(games):
            state = game.new_initial_state()
            pyspiel.evaluate_bots(state, bots, seed)
            yield state

    asks = sum(move.player >= 0 for state in finished_states() for move in state.full_history())

    def play() -> int:
        for _ in finished_states():
            pass
        return asks

    return play


def our_match(policies: list[str], games: int, workers: int) -> Workload:
    """Counts games: of one policy against `hard`, or of a tournament of several."""

    def play() -> int:
        if len(policies) == 1:
            return evaluate(policies[0], "hard", games=games, workers=workers).games
        results = play_tournament(policies, games=games, workers=workers).results
        return sum(result.games for result in results.values()) // 2

    return play


def our_gymnasium(players: int, opponent: str) -> Workload:
    """Counts the learner's steps, each with the opponent's replies."""
    choose = _chooser()
    env = gymnasium.make("gofish_env:GoFish-v0", players=players, opponents=opponent)
    return _episodes(env, lambda info: choose(info["action_mask"]))


def cart_pole() -> Workload:
    uniform = random.Random(0).random
    return _episodes(gymnasium.make("CartPole-v1"), lambda _: int(2 * uniform()))


def _episodes(env: Any, choose: Callable[[Any], int]) -> Workload:
    env.reset(seed=0)

    def play() -> int:
        (_, info), steps, over = env.reset(), 0, False
        while not over:
            *_, terminated, truncated, info = env.step(choose(info))
            steps, over = steps + 1, terminated or truncated
        return steps

    return play


def last_four(views: Views) -> Any:
    return np.hstack([views.hand, views.recent_asks(4)["rank"]])


def shaped(step: Step) -> Any:
    return step.win_reward + 0.01 * step.hands.sum(axis=2)


def our_vector(players: int, size: int, threads: int = 1, **settings: Any) -> Workload:
    """Counts the learner's steps, each with the replies of `hard`."""
    envs = gymnasium.make_vec(
        "gofish_env:GoFish-v0", size, players=players, opponents="hard", threads=threads, **settings
    )
    rng, info = np.random.default_rng(0), envs.reset(seed=0)[1]
    resetting = 0

    def play() -> int:
        nonlocal info, resetting
        steps = size - resetting
        *_, terminated, truncated, info = envs.step(
            sample_actions(info["action_mask"], rng, threads=threads)
        )
        resetting = int((terminated | truncated).sum())
        return steps

    return play
