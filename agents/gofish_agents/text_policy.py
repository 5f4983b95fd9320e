"""A player that reads and writes, such as a language model, as a policy."""

from __future__ import annotations

import inspect
import itertools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np

from gofish_agents.worker_pool import check_stopped, holding
from gofish_env import Policy, View, Views, sample_actions
from gofish_env.rule_support import RULES_V1
from gofish_env.text.description import INSTRUCTION
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number

MAX_CONCURRENCY, MAX_RETRIES = 1024, 100
_QUOTED_LENGTH = 200

_reports = ContextVar[list[bool] | None]("reports", default=None)
_instead = ContextVar[Callable[["TextPolicy"], None] | None]("instead", default=None)


def noting_stand_ins() -> AbstractContextManager[list[bool]]:
    """For each ask that a text policy makes on this thread, whether a random one stood in."""
    return holding(_reports, [])


def without_calls(note: Callable[[TextPolicy], None]) -> AbstractContextManager[object]:
    """On this thread a text policy is handed to `note` and asks at random, and spends no call."""
    return holding(_instead, note)


class TextPolicy(Policy):
    """`asks` and `stand_ins` count over its whole life. A match's report has its own counts."""

    needs_log = thread_safe = True
    supported_rules = RULES_V1

    def __init__(
        self,
        reply: Callable[[str], str],
        concurrency: int,
        retries: int,
        memory: bool,
        name: str,
        model: str | None,
    ) -> None:
        self.reply, self.concurrency, self.retries = reply, concurrency, retries
        self.memory, self.name, self.model = memory, name, model
        self.asks = self.stand_ins = 0
        self._calls, self._counting = threading.Semaphore(concurrency), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        settings = self.concurrency, self.retries, self.memory, self.name, self.model
        return TextPolicy, (self.reply, *settings)

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        views.require_movers()
        if (note := _instead.get()) is not None:
            note(self)
            return sample_actions(views.action_mask, rng)
        answers = self._ask_each(list(views))
        actions = np.array([action or 0 for action in answers], np.int64)
        failed = [row for row, action in enumerate(answers) if action is None]
        if failed:
            actions[failed] = sample_actions(views.action_mask[failed], rng)
        with self._counting:
            self.asks, self.stand_ins = self.asks + len(views), self.stand_ins + len(failed)
        if (reports := _reports.get()) is not None:
            reports += [action is None for action in answers]
        return actions

    def _ask_each(self, views: list[View]) -> list[int | None]:
        if self.concurrency == 1 and threading.current_thread() is threading.main_thread():
            return list(map(self._ask, views))
        answers: list[int | None] = [None] * len(views)
        waiting, errors = enumerate(views), list[BaseException]()

        def work() -> None:
            try:
                for row, view in itertools.takewhile(lambda _: not errors, waiting):
                    answers[row] = self._ask(view)
            except BaseException as error:
                errors.append(error)

        # Not an executor's threads: Python waits for those, so Ctrl-C would wait for a slow reply.
        threads = [
            threading.Thread(target=copy_context().run, args=[work], daemon=True)
            for _ in views[: self.concurrency]
        ]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(0.1)
                    check_stopped()
        except BaseException as error:
            errors.append(error)
        if errors:
            raise errors[0]
        return answers

    def _ask(self, view: View) -> int | None:
        """None if no answer could be played."""
        prompt = view.prompt(self.memory)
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
    model: str | None = None,
) -> TextPolicy:
    """Make a policy of a function from a prompt to an answer, such as a call to a language model.

    The prompt is `view.prompt(memory)`. In a match every game of a text policy has a deal of its
    own, so that a chat that remembers has never seen a hand.

    Args:
        reply: A plain function from the prompt to the answer, both `str`. If it raises, play stops.
        concurrency: The most calls at once, on threads, up to 1,024. Give 1 for a function that is
            not thread-safe. It changes no result.
        retries: How often an unclear or illegal answer is asked for again with the reason, up to
            100. After that a random legal ask stands in, and the match's result counts it.
        memory: Whether the prompt also has the table memory.
        name: What reports and records call it. The default is the function's name.
        model: Your statement of who answers, such as `"smol-135m, prompt 3"`, which you change
            whenever the model, its prompt or its settings change. The player is known by it.
            Without one, taking its games from a file needs `allow_changes`.

    Returns:
        The policy.

    Raises:
        Refusal: If `reply` is not a plain function, `model` is no text, or a number is out of
            range.

    Examples:
        >>> from gofish_agents import evaluate, from_text
        >>> mute = from_text(lambda prompt: "", retries=0, name="mute")
        >>> [counts] = evaluate(mute, "hard", games=2).stand_ins
        >>> counts.random == counts.asks
        True
    """
    if not callable(reply) or inspect.iscoroutinefunction(reply):
        raise Refusal(f"from_text needs a plain function from a prompt to text, not {reply!r}.")
    if model is not None and not (isinstance(model, str) and model):
        raise Refusal(f"model must be text that says who answers, not {model!r}.")
    return TextPolicy(
        reply,
        whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY),
        whole_number("retries", retries, 0, MAX_RETRIES),
        bool(memory),
        name or str(getattr(reply, "__name__", "text")),
        model,
    )
