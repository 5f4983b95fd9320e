"""MaskablePPO and its league, advanced one iteration at a time.

An iteration has fresh deals, and random numbers that follow from the seed and the step count.
So a run that resumes between two iterations ends with the same policy as one that never stopped.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from gofish_agents.neural.metadata import MAX_STATE_SIZE
from gofish_agents.neural.policy_file import NetworkPolicy, open_policy, tag_model
from gofish_env import Encoding, Policy
from gofish_env.signatures import seeded_global_streams
from gofish_env.utils.checks import Refusal
from gofish_env.utils.seeding import derive_seed
from gofish_train.config import TrainConfig, at_table
from gofish_train.export import to_policy
from gofish_train.export.actor import trace_actor
from gofish_train.export.agreement import check_recurrent_agreement
from gofish_train.league import League
from gofish_train.magnet import Magnet
from gofish_train.networks.compiled import CompiledSharedPolicy
from gofish_train.networks.gru import GruNetwork
from gofish_train.networks.masked_softmax import FlatPolicy
from gofish_train.networks.user_network import OwnPolicy, network_builder
from gofish_train.ppo import BatchPPO
from gofish_train.rollouts import Collector
from gofish_train.starts import Start
from gofish_train.training_env import Diverged, SelfPlayEnv, TrainingEnv

# Several games long, so that few are cut off, yet over soon enough to wait for after Ctrl-C.
_ITERATION_STEPS_PER_GAME = 128
# A policy has no critic. Until the new one knows something, its noise would undo the policy.
_CRITIC_ALONE = 0.05
_LOSSES = ("entropy_loss", "policy_gradient_loss", "value_loss", "approx_kl", "explained_variance")


class Trainer:
    def __init__(self, config: TrainConfig, opponents: list[Policy]) -> None:
        self.config = config
        self.league = League(
            opponents,
            config.rules.players,
            config.league_share,
            config.league_size,
            config.adapt_opponents,
        )
        env_class = SelfPlayEnv if config.is_self_play else TrainingEnv
        takes_hands = "network" in config.own_parts and _own_network_takes_hands(config)
        tables = range(len(config.table_rules))
        self.envs = [env_class(config, self.league, table, takes_hands) for table in tables]
        self.env = self.envs[0]
        self._remaining = 1.0
        #: Weights that came without a critic, and the step until which they do not learn.
        self._frozen: list[str] = []
        self._frozen_until = 0.0
        policy_class, policy_settings = _choose_policy(config, self.env.encoding)
        self.model = BatchPPO(
            policy_class,
            self.env,
            learning_rate=lambda _: config.learning_rate * self._remaining,
            n_steps=config.rollout_steps,
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            vf_coef=config.value_weight,
            policy_kwargs=policy_settings | _choose_optimizer(config.optimizer),
            seed=derive_seed(config.seed, "weights") % 2**32,
            device=_check_device(config.device, config.optimizer),
        )
        self.model.set_logger(Logger(folder=None, output_formats=[]))
        state_size: Any = self.model.policy.state_size
        if state_size > MAX_STATE_SIZE:
            raise Refusal(f"a state holds at most {MAX_STATE_SIZE:,} values, not {state_size:,}.")
        config.check_rollout(self.env.encoding, state_size)
        if "network" in config.own_parts:
            self._try_own_network(state_size)
        if config.magnet:
            lag = config.magnet_lag / config.rollout_size
            self.model.magnet = Magnet(self.model.policy, config.magnet, lag)

    def _try_own_network(self, state_size: int) -> None:
        """Finds a network that does not fit, or cannot be exported, before it has trained."""
        self.model.policy.set_training_mode(False)
        with torch.no_grad():
            size = sum(self.env.observation_space.shape or ()) + state_size
            self.model.policy.predict_values(torch.zeros(3, size, device=self.model.device))
        self.policy(f'the network "{self.config.own_parts["network"]}"')

    @property
    def steps(self) -> int:
        return int(self.model.num_timesteps)

    @property
    def network(self) -> torch.nn.Module | None:
        """The user's own module, if the run has one."""
        return getattr(self.model.policy.mlp_extractor, "module", None)

    @property
    def torch_threads(self) -> int:
        """The kernels have threads of their own, and leave torch only small sums."""
        policy = self.model.policy
        is_compiled = isinstance(policy, CompiledSharedPolicy) and policy.is_compiled
        return 1 if is_compiled else self.config.threads

    @property
    def finished(self) -> bool:
        return self.steps >= self.config.total_steps

    def policy(self, name: str, play: str | None = None) -> NetworkPolicy:
        encoding, play = self.env.encoding, play or self.config.play
        network: Any = self.model.policy
        network.sit_at(encoding)
        is_own = "network" in self.config.own_parts
        if is_own and not network.state_shape:
            return to_policy(self.model, encoding, play=play, name=name)
        graph = trace_actor(network, [], encoding.size, name)
        model = tag_model(graph, encoding, play, self.config.table_rules)
        file = open_policy(model, name, None, encoding.observation, allow_changes=True)
        if is_own:  # the built-in networks are known to trace truly, and the check is slow
            check_recurrent_agreement(file, network)
        return file

    def train_iteration(self, on_progress: Callable[[int], None]) -> dict[str, float]:
        """Train for one iteration, and return its figures. `on_progress` follows each update."""
        config, start = self.config, self.steps
        # In self-play a game takes a step for the asks of every seat.
        steps_per_game = _ITERATION_STEPS_PER_GAME * (2 if config.is_self_play else config.series)
        rollouts = -(-steps_per_game // config.rollout_steps)
        stop = min(start + rollouts * config.rollout_size, config.total_steps)
        set_random_seed(derive_seed(config.seed, "learner", start) % 2**32)
        for table, env in enumerate(self.envs):
            env.seed(derive_seed(config.seed, "training deals", start + table))
        policy: Any = self.model.policy
        collectors = [Collector(env, policy, config) for env in self.envs]
        while self.steps < stop:
            self._follow_schedules()
            self.model.update(collectors)
            self.model.num_timesteps += config.rollout_size
            on_progress(self.steps)
        policy.sit_at(self.env.encoding)
        self.require_finite()
        self.league.fade()
        if config.league_share and passed_multiple(config.snapshot_every, start, self.steps):
            # Sampling, since a table of greedy networks can stall, and is easily learned by heart.
            self.league.add(self.policy(f"snapshot at {self.steps}", "sample"))
        logged = self.model.logger.name_to_value
        tables = config.table_rules
        shares = {
            at_table("win_share", env.rules, tables): env.wins / (env.games_ended or np.nan)
            for env in self.envs
        }
        own_losses = getattr(policy, "auxiliary_losses", [])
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

    def _follow_schedules(self) -> None:
        config = self.config
        self._remaining = 1 - self.steps / config.total_steps
        fall = config.entropy - config.final_entropy
        self.model.ent_coef = config.final_entropy + fall * self._remaining
        for env in self.envs if config.fade_to_win else ():
            env.win_weight = min((1 - self._remaining) / config.fade_to_win, 1.0)
        for name, weights in self.model.policy.named_parameters() if self._frozen else ():
            weights.requires_grad_(name not in self._frozen or self.steps >= self._frozen_until)

    def require_finite(self) -> None:
        loss = torch.tensor(self.model.logger.name_to_value["train/loss"])
        if not all(each.isfinite().all() for each in (loss, *self.model.policy.parameters())):
            raise Diverged

    def state(self) -> dict[str, Any]:
        magnet = self.model.magnet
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
        if self.model.magnet is not None:
            self.model.magnet.policy.load_state_dict(state["magnet"])
        self.league.restore(state["league"], self.config.observation)
        self.model.num_timesteps = state["steps"]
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
        if self.model.magnet is not None:
            self.model.magnet.policy.load_state_dict(self.model.policy.state_dict())


def passed_multiple(interval: int, before: int, after: int) -> bool:
    return before // interval < after // interval


def _own_network_takes_hands(config: TrainConfig) -> bool:
    with seeded_global_streams():
        return network_builder(config, config.encoding)().takes_hands


def _choose_policy(config: TrainConfig, encoding: Encoding) -> tuple[Any, dict[str, Any]]:
    """SB3's `policy` and `policy_kwargs`."""
    sizes = {"width": config.width, "depth": config.depth}
    if config.network == "flat":
        return FlatPolicy, {"net_arch": [config.width] * config.depth, "ortho_init": False}
    if config.network == "shared":
        settings = {"encoding": encoding, "critic_sees_hands": config.critic == "hands", **sizes}
        return CompiledSharedPolicy, settings | {
            "threads": config.threads,
            "values_every_seat": config.values_every_seat,
        }
    if config.network == "gru":
        return OwnPolicy, {"build": partial(GruNetwork, encoding, critic=config.critic, **sizes)}
    return OwnPolicy, {"build": network_builder(config, encoding)}


def _choose_optimizer(name: str) -> dict[str, Any]:
    """Its part of SB3's `policy_kwargs`."""
    if name == "adam":
        return {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}
    from pytorch_optimizer import SOAP  # takes over a second to import

    settings = {"betas": (0.9, 0.99), "eps": 1e-6, "weight_decay": 0, "precondition_frequency": 20}
    return {"optimizer_class": SOAP, "optimizer_kwargs": settings}


def _check_device(name: str, optimizer: str) -> str:
    """SB3 would fall back to the CPU without a word."""
    try:
        if name != "auto":
            torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError):
        raise Refusal(
            f'torch cannot use the device "{name}" here: choose "cpu", "auto", or a GPU that it '
            'was built for, such as "cuda".'
        ) from None
    if optimizer == "soap" and name != "auto":
        try:
            torch.linalg.qr(torch.linalg.eigh(torch.eye(2, device=name)).eigenvectors)
        except RuntimeError:
            raise Refusal(
                f'optimizer = "soap" needs matrix decompositions that torch lacks on "{name}": '
                'choose optimizer = "adam", or device = "cpu".'
            ) from None
    return name
