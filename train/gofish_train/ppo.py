"""The update of sb3-contrib's MaskablePPO, on the rollouts of one table or several."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from gofish_env import Encoding
from gofish_env.utils.arrays import Array
from gofish_train.magnet import Magnet
from gofish_train.rollouts import Collector, Samples


class Minibatches:
    """In place of SB3's rollout buffer. Each minibatch is of one table, where it seats `policy`."""

    policy: Any
    tables: list[tuple[Encoding, Samples]]

    def __init__(self, *_: Any, **__: Any) -> None:
        """SB3 passes sizes, which the samples bring themselves."""

    @property
    def values(self) -> Array:
        return np.concatenate([samples.values.ravel() for _, samples in self.tables])

    @property
    def returns(self) -> Array:
        return np.concatenate([samples.returns.ravel() for _, samples in self.tables])

    def get(self, size: int) -> Generator[MaskableRolloutBufferSamples]:
        batches = []
        for encoding, samples in self.tables:
            cut = _sequences if self.policy.state_shape else _single_asks
            batches += [(encoding, samples, *each) for each in cut(samples, size)]
        for number in torch.randperm(len(batches)).tolist():
            encoding, samples, rows, self.policy.counts = batches[number]
            self.policy.sit_at(encoding)
            chosen = (column.take(rows, axis=0) for column in samples[:-1])
            batch = MaskableRolloutBufferSamples(
                *(torch.as_tensor(each, device=self.policy.device) for each in chosen)
            )
            # SB3 flattens the critic's values, of which an ask may have one for each seat.
            yield batch._replace(returns=batch.returns.flatten())


def _parts(count: int, size: int) -> int:
    """Even ones, since a last minibatch of one ask has no spread."""
    return max(round(count / size), 1) if size > 2 else count // 2


def _single_asks(samples: Samples, size: int) -> Iterator[tuple[Array, list[int]]]:
    """The rows of each minibatch, and how many of them are at each step of their sequences."""
    order = torch.randperm(count := len(samples.actions))
    return ((rows.numpy(), [len(rows)]) for rows in order.tensor_split(_parts(count, size)))


def _sequences(samples: Samples, size: int) -> Iterator[tuple[Array, list[int]]]:
    """The same with whole sequences, so that gradients flow back through the state."""
    order = np.argsort(samples.sequences, kind="stable")
    _, starts, lengths = np.unique(samples.sequences[order], return_index=True, return_counts=True)
    parts = max(min(_parts(len(order), size), len(starts) // 2), 1)
    for some in np.array_split(torch.randperm(len(starts)).numpy(), parts):
        longest_first = some[np.argsort(-lengths[some], kind="stable")]
        steps, nth = np.nonzero(np.arange(lengths[some].max())[:, None] < lengths[longest_first])
        yield order[starts[longest_first[nth]] + steps], np.bincount(steps).tolist()


class BatchPPO(MaskablePPO):
    """Takes `update` in place of `learn`."""

    magnet: Magnet | None = None
    rollout_buffer: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, rollout_buffer_class=Minibatches, **kwargs)  # type: ignore[arg-type, misc]
        self.rollout_buffer.policy = self.policy
        # glibc hands freed memory back to the system, and faults it in again for each minibatch,
        # until it has seen a larger block freed. See M_MMAP_THRESHOLD in `man mallopt`.
        np.empty(31 * 2**20, np.uint8)

    def update(self, collectors: Sequence[Collector]) -> None:
        """Play a rollout at each table, and learn from them all."""
        self.policy.set_training_mode(False)
        tables = [(each.encoding, each.collect()) for each in collectors]
        # PPO divides by the spread of the advantages.
        self.rollout_buffer.tables = [each for each in tables if len(each[1].actions) > 1]
        if not self.rollout_buffer.tables:
            return
        if self.magnet is not None:
            for encoding, samples in self.rollout_buffer.tables:
                self.magnet.pull(encoding, samples)
        self.train()
        if self.magnet is not None:
            self.magnet.follow(self.policy)
