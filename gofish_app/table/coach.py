"""Advice for the seat to move. It works from that seat's view alone."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gofish_agents.action_selection import TIE
from gofish_app.table.policy_calls import State, as_coach, choose, probabilities_of
from gofish_env import Encoding, Policy, RecurrentPolicy, Refusal, View
from gofish_env.rules import RANK_WORDS
from gofish_env.text.ask_reader import Ask, ask_of
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_rng

# Of the favourite's probability. A policy that samples makes asks above this in any game.
_PLAUSIBLE = 0.01


@dataclass(frozen=True)
class Memory:
    """What the whole table knows of one seat: cards that it holds, and open ranks that it lacks."""

    holds: tuple[int, ...]
    lacks: tuple[int, ...]


@dataclass(frozen=True)
class Option:
    """A legal ask: the estimated `odds` of a hit, and what the policy makes of it."""

    target: int | None
    rank: int
    odds: float | None
    probability: float | None
    favourite: bool


@dataclass(frozen=True)
class Advice:
    """Every legal ask, best first. `note` says why the policy's part is missing, if it is.

    `remark` explains a favourite that is sure to miss. The policy would hardly ever make an ask
    that is not `plausible`.
    """

    options: tuple[Option, ...]
    note: str | None = None
    remark: str | None = None
    plausible: tuple[Ask, ...] = ()


def legal_asks(view: View) -> dict[Ask, int]:
    """The seat's legal asks, each with its action."""
    return {ask_of(view, action): action for action in view.legal_actions()}


def table_memory(view: View) -> list[Memory]:
    ranks, open_ranks = np.arange(view.rules.ranks), view.book_owners < 0
    return [
        Memory(
            holds=tuple(ranks.repeat(known).tolist()),
            lacks=tuple(ranks[open_ranks & (known + could == 0)].tolist()),
        )
        for known, could in zip(view.known, view.could, strict=True)
    ]


def advise(view: View, policy: Policy | None = None, earlier: Iterable[View] = ()) -> Advice:
    """`earlier` has the seat's view at each of its asks so far, for a policy that remembers."""
    asks = legal_asks(view)
    encoding = Encoding(view.rules, "belief")
    odds = encoding.layout["chance"].read(encoding.encode(view)).ravel()
    chances, note = np.zeros(len(odds)), None
    if policy is not None and asks:
        try:
            chances, note = consult(policy, view, follow(policy, earlier))
        except Refusal as error:
            note = str(error)
    options = [
        Option(
            *ask,
            odds=None if ask.target is None else float(odds[action]),
            probability=None if note or policy is None else round(float(chances[action]), 4),
            favourite=bool(chances[action] > 0 and chances[action] >= chances.max() - TIE),
        )
        for ask, action in asks.items()
    ]
    options.sort(key=lambda o: (not o.favourite, -(o.probability or 0), -(o.odds or 0), o.rank))
    misses = (_explain_miss(view, o.rank) for o in options if o.favourite and o.odds == 0)
    likely = tuple(ask for ask, action in asks.items() if is_plausible(action, chances))
    return Advice(tuple(options), note, next(misses, None), likely)


def is_plausible(action: int, chances: Array) -> bool:
    return bool(chances[action] > 0 and chances[action] >= _PLAUSIBLE * chances.max())


def _explain_miss(view: View, rank: int) -> str:
    """What the ask does. Why a policy likes it, only the policy knows."""
    cards = f"{RANK_WORDS[rank]}s"
    does = "fishes" if view.pond_size else "passes the move"
    if view.known[view.seat, rank]:
        tells = f"without giving anything away: everyone knows that this hand holds {cards}"
    elif view.hand[rank]:
        shows = "shows" if view.rules.must_hold else "hints"
        tells = f"and keeps the other ranks quiet, but {shows} that this hand holds {cards}"
    else:
        tells = f"with a bluff: this hand holds no {cards}"
    return f"Its ask for {cards} is sure to miss. That {does} {tells}."


def follow(policy: Policy, views: Iterable[View], state: State = None) -> State:
    """The state of a policy that has sat through these asks of a seat, whatever it would ask."""
    if isinstance(policy, RecurrentPolicy):
        for view in views:
            with as_coach(policy, view.rules):
                _, state = _try_ask(policy, view, state)
    return state


def consult(policy: Policy, view: View, state: State) -> tuple[Array, str | None]:
    """The chance of each action, and a note if they only stand for one ask that the policy made.
    Raises Refusal if the policy cannot say."""
    actions, note = view.rules.num_actions, None
    with as_coach(policy, view.rules):
        try:
            chances = probabilities_of(policy, view, state)
        except NotImplementedError:
            chances = np.eye(actions)[_try_ask(policy, view, state)[0]]
            note = f"{policy.name} gives no probabilities, so this is one ask that it made."
    if len(chances) != actions:
        raise Refusal(
            f"{policy.name} gave {len(chances)} probabilities, "
            f"not one for each of the {actions} actions."
        )
    if not np.isfinite(chances).all():
        raise Refusal(f"{policy.name} gave a probability that is not a finite number.")
    if not view.action_mask[chances >= chances.max() - TIE].all():
        raise Refusal(f"{policy.name} did not choose a legal ask.")
    return chances, note


def _try_ask(policy: Policy, view: View, state: State) -> tuple[int, State]:
    # The same question gets the same answer, from a stream that knows nothing of the deal.
    return choose(policy, view, state, derive_rng(view.asks, "advice"))
