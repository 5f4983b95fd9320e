"""MaskablePPO and its league, advanced one iteration at a time.

An iteration has fresh deals, and random numbers that follow from the seed and the step count.
So a run that resumes between two iterations ends with the same policy as one that never stopped.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import set_random_seed

from gofish_agents.neural.metadata import MAX_STATE_SIZE
from gofish_agents.neural.policy_file import NetworkPolicy, open_policy, tag_model
from gofish_env import Policy, Refusal
from gofish_env.signatures import seeded_global_streams
from gofish_env.utils.seeding import derive_seed
from gofish_train.config import TrainConfig, at_table
from gofish_train.every_ask import EveryAskCollector
from gofish_train.export.actor import trace_actor
from gofish_train.export.agreement import check_own_agreement
from gofish_train.league import League
from gofish_train.magnet import Magnet
from gofish_train.networks.trainer_policy import Inputs
from gofish_train.ppo import BatchPPO
from gofish_train.rollouts import Collector, Diverged
from gofish_train.starts import Start
from gofish_train.training_env import TrainingEnv

# Several games long, so that few are cut off, yet over soon enough to wait for after Ctrl-C.
_ITERATION_STEPS_PER_GAME = 128
# A policy has no critic. Until the new one knows something, its noise would undo the policy.
_CRITIC_ALONE = 0.05
_LOSSES = ("entropy_loss", "policy_gradient_loss", "value_loss", "approx_kl", "explained_variance")


class Trainer:
    def __init__(self, config: TrainConfig, opponents: list[Policy]) -> None:
        self.config, self.encoding, self.steps = config, config.encoding, 0
        self.league = League(
            opponents,
            config.rules.par,
            config.league_share,
            config.league_size,
            config.adapt_opponents,
        )
        self.model = BatchPPO(config, self.encoding)
        policy, tables = self.model.policy, range(len(config.table_rules))
        self.envs = [TrainingEnv(config, self.league, each, policy.takes_hands) for each in tables]
        state_size = math.prod(policy.state_shape or [0])
        if state_size > MAX_STATE_SIZE:
            raise Refusal(f"a state holds at most {MAX_STATE_SIZE:,} values, not {state_size:,}.")
        config.check_rollout(self.encoding, state_size)
        if self.network is not None:
            self._try_own_network()
        lag = config.magnet_lag / config.rollout_size
        self._magnet = Magnet(policy, config.magnet, lag) if config.magnet else None
        #: Weights that came without a critic, and the step until which they do not learn.
        self._frozen: list[str] = []
        self._frozen_until = 0.0

    @torch.no_grad()
    def _try_own_network(self) -> None:
        """Finds a network that does not fit, or cannot be exported, before it has trained."""
        policy, rules = self.model.policy, self.encoding.rules
        shapes = (self.encoding.size,), (rules.players, rules.ranks), policy.state_shape
        seen, hands, states = (np.zeros((3, *shape), np.float32) for shape in shapes)
        policy.set_training_mode(False)
        policy.run(Inputs(self.encoding, seen, hands, states, [3]))
        part = "network" if self.config.cell is None else "cell"
        self.policy(f'the {part} "{self.config.own_parts[part]}"')

    @property
    def network(self) -> torch.nn.Module | None:
        """The user's own module, if the run has one."""
        return getattr(self.model.policy.mlp_extractor, "module", None)

    @property
    def torch_threads(self) -> int:
        """The kernels have threads of their own, and leave torch only small sums."""
        return 1 if getattr(self.model.policy, "is_compiled", False) else self.config.threads

    @property
    def finished(self) -> bool:
        return self.steps >= self.config.total_steps

    @seeded_global_streams()
    def policy(self, name: str, play: str | None = None) -> NetworkPolicy:
        encoding, play = self.encoding, play or self.config.play
        graph = trace_actor(self.model.policy, [], encoding.size, name)
        model = tag_model(graph, encoding, play, self.config.table_rules)
        file = open_policy(model, name, observation=encoding.observation, allow_changes=True)
        if self.network is not None:  # the tests check the built-in ones, and the check is slow
            check_own_agreement(file, self.model.policy)
        return file

    def train_iteration(self, on_progress: Callable[[int], None]) -> dict[str, float]:
        """Train for one iteration, and return its figures. `on_progress` follows each update."""
        config, start = self.config, self.steps
        # In self-play a game takes a step for the asks of every seat.
        steps_per_game = _ITERATION_STEPS_PER_GAME * (2 if config.is_self_play else config.series)
        rollouts = -(-steps_per_game // config.rollout_steps)
        stop = min(start + rollouts * config.rollout_size, config.total_steps)
        set_random_seed(derive_seed(config.seed, "learner", start) % 2**32)
        kind = EveryAskCollector if config.every_ask else Collector
        collectors = [
            kind(env, self.model.policy, config, derive_seed(config.seed, "training deals", key))
            for key, env in enumerate(self.envs, start)
        ]
        while self.steps < stop:
            self._play_and_learn(collectors)
            self.steps += config.rollout_size
            on_progress(self.steps)
        self.require_finite()
        self.league.fade()
        if config.league_share and passed_multiple(config.snapshot_every, start, self.steps):
            # Sampling, since a table of greedy networks can stall, and is easily learned by heart.
            self.league.add(self.policy(f"snapshot at {self.steps}", "sample"))
        return self._figures()

    def _play_and_learn(self, collectors: Sequence[Collector]) -> None:
        """A rollout at each table, and one update from them all."""
        config, policy, magnet = self.config, self.model.policy, self._magnet
        progress = self.steps / config.total_steps
        win_weight = min(progress / config.fade_to_win, 1.0) if config.fade_to_win else 0.0
        rollouts = [collector.collect(win_weight) for collector in collectors]
        # PPO divides by the spread of the advantages.
        rollouts = [each for each in rollouts if len(each.actions[each.moves]) > 1]
        if not rollouts:
            return
        for name, weights in policy.named_parameters() if self._frozen else ():
            weights.requires_grad_(name not in self._frozen or self.steps >= self._frozen_until)
        self.model.update(list(map(magnet.pull, rollouts)) if magnet else rollouts, progress)
        if magnet:
            magnet.follow(policy)

    def _figures(self) -> dict[str, float]:
        logged, tables = self.model.logger.name_to_value, self.config.table_rules
        shares = {
            at_table("win_share", env.rules, tables): env.wins / (env.games_ended or np.nan)
            for env in self.envs
        }
        own_losses = getattr(self.model.policy.mlp_extractor, "auxiliary_losses", [])
        own = {"auxiliary_loss": float(np.mean(own_losses))} if own_losses else {}
        own_losses.clear()
        return {
            "games": sum(env.games_ended for env in self.envs),
            "win_share": sum(shares.values()) / len(shares),
            "snapshots": len(self.league.snapshots),
            **{name: float(logged[f"train/{name}"]) for name in ("learning_rate", *_LOSSES)},
            **own,
            **shares,
        }

    def require_finite(self) -> None:
        loss = torch.tensor(self.model.logger.name_to_value["train/loss"])
        if not all(each.isfinite().all() for each in (loss, *self.model.policy.parameters())):
            raise Diverged

    def state(self) -> dict[str, Any]:
        magnet = self._magnet
        return ({} if magnet is None else {"magnet": magnet.policy.state_dict()}) | {
            "steps": self.steps,
            "weights": self.model.policy.state_dict(),
            "optimizer": self.model.policy.optimizer.state_dict(),
            "league": self.league.state(),
            "frozen": [self._frozen, self._frozen_until],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.take_weights(state, "the checkpoint")
        self.model.policy.optimizer.load_state_dict(state["optimizer"])
        if self._magnet is not None:
            self._magnet.policy.load_state_dict(state["magnet"])
        self.league.restore(state["league"], self.config.observation)
        self.steps = state["steps"]
        self._frozen, self._frozen_until = state.get("frozen", ([], 0.0))

    def start_from(self, starts: Sequence[Start]) -> None:
        """Take the mean of their weights."""
        taken = []
        for source, state, _ in starts:
            if "actor" in state:
                self._frozen = list(state["actor"])
                self._frozen_until = _CRITIC_ALONE * self.config.total_steps
                state = {"weights": self.model.policy.state_dict() | state["actor"]}
            self.take_weights(state, source)
            taken.append(copy.deepcopy(self.model.policy.state_dict()))
        means = {
            name: sum(each[name] for each in taken) / len(taken)
            if first.is_floating_point()
            else first
            for name, first in taken[0].items()
        }
        self.take_weights({"weights": means}, "their mean")

    def take_weights(self, state: dict[str, Any], source: str) -> None:
        try:
            self.model.policy.load_state_dict(state["weights"])
        except RuntimeError:
            raise Refusal(
                f"the network of {source} does not fit this run: it needs the same "
                "observation, network, width, depth and critic. Only a shared network that reads "
                "no history fits other numbers of players."
            ) from None
        if self._magnet is not None:
            self._magnet.policy.load_state_dict(self.model.policy.state_dict())


def passed_multiple(interval: int, before: int, after: int) -> bool:
    return before // interval < after // interval
