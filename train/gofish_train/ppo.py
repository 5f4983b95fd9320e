"""The update of sb3-contrib's MaskablePPO, on the rollouts of one table or several."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples
from stable_baselines3.common.logger import Logger

from gofish_env import Encoding, Refusal
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_seed
from gofish_train.config import TrainConfig
from gofish_train.networks.cell_agent import CellAgent
from gofish_train.networks.compiled import CompiledSharedPolicy
from gofish_train.networks.gru import GruNetwork
from gofish_train.networks.shared import SharedNetwork
from gofish_train.networks.trainer_policy import ModulePolicy, TrainerPolicy
from gofish_train.networks.user_network import OwnPolicy, network_builder
from gofish_train.rollouts import Rollout


class BatchPPO(MaskablePPO):
    """Has no environment: it takes `update` in place of `learn`."""

    policy: Any
    rollout_buffer: Any

    def __init__(self, config: TrainConfig, encoding: Encoding) -> None:
        policy_class, policy_settings = _choose_policy(config, encoding)
        super().__init__(
            policy_class,
            None,  # type: ignore[arg-type]
            learning_rate=lambda remaining: config.learning_rate * remaining,
            n_steps=1,  # of SB3's own buffer, which is not used
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            clip_range=config.clip_range,
            vf_coef=config.value_weight,
            policy_kwargs=policy_settings | _choose_optimizer(config.optimizer),
            seed=derive_seed(config.seed, "weights") % 2**32,
            device=_check_device(config.device, config.optimizer),
            _init_setup_model=False,
        )
        self.observation_space, self.n_envs = encoding.space(), 1
        self.action_space = spaces.Discrete(encoding.rules.num_actions)
        self._setup_model()
        self.set_logger(Logger(folder=None, output_formats=[]))
        self._entropies = config.entropy, config.final_entropy
        # glibc hands freed memory back to the system, and faults it in again for each minibatch,
        # until it has seen a larger block freed. See M_MMAP_THRESHOLD in `man mallopt`.
        np.empty(31 * 2**20, np.uint8)

    def update(self, rollouts: Sequence[Rollout], progress: float) -> None:
        """`progress` is the share of the run that is done, which sets the schedules."""
        self._current_progress_remaining = 1 - progress
        self.ent_coef = float(np.interp(progress, (0, 1), self._entropies))
        self.rollout_buffer = Minibatches(rollouts, self.device)
        self.train()


class Minibatches:
    """In place of SB3's rollout buffer. Each minibatch is of one table."""

    def __init__(self, rollouts: Sequence[Rollout], device: torch.device) -> None:
        self._rollouts, self._device = rollouts, device
        self.values = np.concatenate([each.values[each.moves].ravel() for each in rollouts])
        self.returns = np.concatenate([each.returns[each.moves].ravel() for each in rollouts])

    def get(self, size: int) -> Iterator[MaskableRolloutBufferSamples]:
        batches = [
            (rollout, *cut)
            for rollout in self._rollouts
            for cut in (_sequences if rollout.states.size else _single_asks)(rollout, size)
        ]
        for number in torch.randperm(len(batches)).tolist():
            yield self._minibatch(*batches[number])

    def _minibatch(
        self, rollout: Rollout, rows: Array, batch_sizes: list[int]
    ) -> MaskableRolloutBufferSamples:
        own = rollout.own(rows)

        def tensor(column: Array) -> torch.Tensor:
            return torch.as_tensor(column.take(own, axis=0), device=self._device)

        return MaskableRolloutBufferSamples(
            observations=rollout.inputs(rows, batch_sizes),  # type: ignore[arg-type]
            actions=tensor(rollout.actions),
            old_values=tensor(rollout.values),
            old_log_prob=tensor(rollout.log_probs),
            advantages=tensor(rollout.advantages),
            # SB3 flattens the critic's values, of which an ask may have one for each seat.
            returns=tensor(rollout.returns).flatten(),
            action_masks=tensor(rollout.action_masks),
        )


def _parts(count: int, size: int) -> int:
    """Even ones, since a last minibatch of one ask has no spread."""
    return max(round(count / size), 1) if size > 2 else count // 2


def _single_asks(rollout: Rollout, size: int) -> Iterator[tuple[Array, list[int]]]:
    """The rows of each minibatch, and how many of them are at each step of their sequences."""
    order = torch.randperm(count := len(rollout.actions))
    return ((rows.numpy(), [len(rows)]) for rows in order.tensor_split(_parts(count, size)))


def _sequences(rollout: Rollout, size: int) -> Iterator[tuple[Array, list[int]]]:
    """The same with whole sequences, so that gradients flow back through the state."""
    order = np.argsort(rollout.sequences, kind="stable")
    _, starts, lengths = np.unique(rollout.sequences[order], return_index=True, return_counts=True)
    parts = max(min(_parts(len(rollout.own(order)), size), len(starts) // 2), 1)
    for some in np.array_split(torch.randperm(len(starts)).numpy(), parts):
        longest_first = some[np.argsort(-lengths[some], kind="stable")]
        steps, nth = np.nonzero(np.arange(lengths[some].max())[:, None] < lengths[longest_first])
        yield order[starts[longest_first[nth]] + steps], np.bincount(steps).tolist()


def _choose_policy(config: TrainConfig, encoding: Encoding) -> tuple[Any, dict[str, Any]]:
    """SB3's `policy` and `policy_kwargs`."""
    shape = encoding, config.width, config.depth, config.critic == "hands"
    if config.cell is not None:
        return ModulePolicy, {"build": partial(CellAgent, config, encoding)}
    if config.network == "flat":
        return TrainerPolicy, {"net_arch": [config.width] * config.depth, "ortho_init": False}
    if config.network == "shared":
        build = partial(SharedNetwork, *shape, config.values_every_seat)
        return CompiledSharedPolicy, {"build": build, "threads": config.threads}
    if config.network == "gru":
        return ModulePolicy, {"build": partial(GruNetwork, *shape)}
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
