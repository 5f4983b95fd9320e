"""A player that reads and writes, such as a language model, as a policy."""

from __future__ import annotations

import contextvars
import inspect
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from gofish_agents.worker_pool import check_stopped
from gofish_env import Policy, View, Views, sample_actions
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number

MAX_CONCURRENCY, MAX_RETRIES = 1024, 100
# It names no rank and no seat, which a weak model would copy.
INSTRUCTION = 'End your reply with one line of the form "Ask: <rank> from seat <number>".'
_QUOTED_LENGTH = 200

#: By a text policy's name: its asks, and how many of them a random ask stood in for.
Tally: TypeAlias = dict[str, tuple[int, int]]

_tally: contextvars.ContextVar[Tally | None] = contextvars.ContextVar("tally", default=None)


@contextmanager
def tallying(tally: Tally) -> Iterator[None]:
    """Count in `tally` the asks that text policies make on this thread."""
    token = _tally.set(tally)
    try:
        yield
    finally:
        _tally.reset(token)


def add_to_tally(tally: Tally, more: Tally) -> None:
    for name, (asks, stand_ins) in more.items():
        before = tally.get(name, (0, 0))
        tally[name] = before[0] + asks, before[1] + stand_ins


class TextPolicy(Policy):
    """`asks` and `stand_ins` count over its whole life. A match's report has its own counts."""

    needs_log = thread_safe = True

    def __init__(
        self, reply: Callable[[str], str], concurrency: int, retries: int, memory: bool, name: str
    ) -> None:
        self.reply, self.concurrency, self.retries = reply, concurrency, retries
        self.memory, self.name = memory, name
        self.asks = self.stand_ins = 0
        self._calls, self._counting = threading.Semaphore(concurrency), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return TextPolicy, (self.reply, self.concurrency, self.retries, self.memory, self.name)

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        views.require_movers()
        answers = self._ask_each(list(views))
        actions = np.array([action or 0 for action in answers], np.int64)
        failed = [row for row, action in enumerate(answers) if action is None]
        if failed:
            actions[failed] = sample_actions(views.action_mask[failed], rng)
        with self._counting:
            self.asks, self.stand_ins = self.asks + len(views), self.stand_ins + len(failed)
        if (tally := _tally.get()) is not None:
            add_to_tally(tally, {self.name: (len(views), len(failed))})
        return actions

    def _ask_each(self, views: list[View]) -> list[int | None]:
        if self.concurrency == 1 or len(views) < 2:
            return list(map(self._ask, views))
        pool = ThreadPoolExecutor(self.concurrency, "gofish-reply")
        try:
            calls = [pool.submit(contextvars.copy_context().run, self._ask, view) for view in views]
            for call in wait(calls, return_when=FIRST_EXCEPTION).done:
                call.result()
            return [call.result() for call in calls]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ask(self, view: View) -> int | None:
        """None if no answer could be played."""
        prompt = f"{view.describe(self.memory)}\n{INSTRUCTION}"
        for _ in range(1 + self.retries):
            with self._calls:
                check_stopped()
                answer = self.reply(prompt)
            if not isinstance(answer, str):
                raise Refusal(
                    f'the reply of "{self.name}" must return text, not {type(answer).__name__}.'
                )
            try:
                return view.parse_ask(answer)
            except Refusal as error:
                quoted = " ".join(answer.split())[-_QUOTED_LENGTH:]
                prompt += (
                    f'\n\nYou replied "{quoted}". That cannot be played: {error}\n{INSTRUCTION}'
                )
        return None


def from_text(
    reply: Callable[[str], str],
    concurrency: int = 8,
    *,
    retries: int = 2,
    memory: bool = False,
    name: str | None = None,
) -> TextPolicy:
    """A policy that gives `reply` the description of each view, and plays the ask in its answer.

    Up to `concurrency` calls run at once, on threads. An answer that is unclear or illegal is
    asked for again with the reason, up to `retries` times, and then a random ask stands in.
    `memory` adds the table memory to the prompt.
    """
    if not callable(reply) or inspect.iscoroutinefunction(reply):
        raise Refusal(f"from_text needs a plain function from a prompt to text, not {reply!r}.")
    return TextPolicy(
        reply,
        whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY),
        whole_number("retries", retries, 0, MAX_RETRIES),
        bool(memory),
        name or str(getattr(reply, "__name__", "text")),
    )
