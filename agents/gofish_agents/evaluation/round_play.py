"""One round of a match: its asks so far, its players, and the ways to play it."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gofish_agents.evaluation.schedule import RoundPlan
from gofish_agents.loading import is_built_in
from gofish_agents.records.games import NO_ASK, Games
from gofish_agents.records.record import Line
from gofish_agents.text_policy import TextPolicy, noting_stand_ins, without_calls
from gofish_env import GameBatch, Refusal
from gofish_env.events import actions_of
from gofish_env.kernel_api import batch_from_decks
from gofish_env.mixture import seat_members
from gofish_env.policy import SeatStates
from gofish_env.turns import add_states, choose_asks, play_turns
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_rng


class ResumePoint(NamedTuple):
    """A round between two steps. The policies share one generator, whose state is `rng`."""

    steps: int
    finished: Array
    rng: dict[str, Any] | None
    #: [game, seat, 2]: a text policy's asks, and how many a random ask stood in for.
    text_asks: Array


class ActionLog:
    """`known[game, ask]` was played before the match stopped, and `lines` were in its file.

    Another thread may read `point` and `games`.
    """

    def __init__(
        self,
        plan: RoundPlan,
        known: Array | None = None,
        point: ResumePoint | None = None,
        lines: dict[int, Line] | None = None,
    ) -> None:
        self.plan, self.lines = plan, lines or {}
        self.known = np.zeros((plan.size, 0), np.int8) if known is None else known
        self.point = point or ResumePoint(0, np.zeros(plan.size, bool), None, plan.no_text_asks())
        #: Of the players that are not known to have made their known asks.
        self.changed_places: list[int] = []
        #: As in a `ResumePoint`, but up to the latest ask.
        self.text_asks = self.point.text_asks.copy()
        self._steps: list[Array] = []

    def add_step(self, batch: GameBatch, rng: np.random.Generator) -> None:
        actions = actions_of(batch.last_asks, batch.rules)
        self._steps.append(np.where(batch.asks > len(self._steps), actions, NO_ASK))
        if len(self._steps) > self.point.steps:
            finished, state = self.point.finished | batch.over, dict(rng.bit_generator.state)
            self.point = ResumePoint(len(self._steps), finished, state, self.text_asks.copy())

    def end(self) -> None:
        """A round whose games all end at the deal has no step."""
        finished = np.ones(self.plan.size, np.bool_)
        self.point = self.point._replace(finished=finished, text_asks=self.text_asks)

    def games(self, steps: int) -> Games:
        """The first `steps` steps, and all that was known."""
        played = self._steps[:steps]
        actions = np.full((self.plan.size, max(len(played), self.known.shape[1])), NO_ASK, np.int8)
        actions[:, : self.known.shape[1]] = self.known
        actions[:, : len(played)] = np.reshape(played, (-1, self.plan.size)).T
        return Games(self.plan.rules, self.plan.decks(), actions)


class Round:
    """`lineups[game, seat]` is an index into `members`: the players, or a mixture's members."""

    #: [game, seat], once it has been measured.
    luck: Array | None = None

    def __init__(self, log: ActionLog) -> None:
        self.log, self.plan, plan = log, log.plan, log.plan
        #: How many of the games were taken from a file.
        self.resumed = int(log.point.finished[list(log.lines)].sum())
        # From a stream of their own, so that a resumed round meets the same members.
        drawing = derive_rng(plan.seed, "arena members", plan.deals.start)
        self.places, policies = plan.lineups(), [player.policy for player in plan.players]
        self.members, self.lineups = seat_members(policies, self.places, drawing)
        keep_log = any(member.needs_log for member in self.members)
        self.batch = batch_from_decks(plan.rules, plan.decks(), keep_log)
        self.rng = derive_rng(plan.seed, "arena policies", plan.deals.start)
        self._games, self._states = np.arange(plan.size), dict[int, SeatStates]()
        add_states(self._states, self.members, self.batch)

    def own(self, by_seat: Array, place: int = 0) -> Array:
        """[game]: the entries of the policy at that place of the pairing."""
        return by_seat[self.places == place]

    def deal_shares(self, place: int = 0) -> Array:
        """[kind, deal]: the policy's mean win share, and if luck was measured, that less luck."""
        shares, seats = self.batch.win_shares(), self.batch.rules.players
        kinds = [shares] if self.luck is None else [shares, shares - self.luck]
        return np.array([self.own(each, place).reshape(-1, seats).mean(axis=1) for each in kinds])

    def play(self, after_step: Callable[[], None]) -> None:
        """Play the steps that have known asks, and then to the end.

        Up to the resume point no policy is called, unless one remembers and must see its games
        again. Past it, built-in policies choose again, which keeps the generator in step, and a
        user's policy makes only the asks that are not known.
        """
        point = self.log.point
        for step, known in enumerate(self._known_asks()):
            actions = known.astype(np.int64)
            is_choosing = (step >= point.steps or self._states) and not point.finished.all()
            for member, games in self._turns():
                again = member in self._states or is_built_in(self.members[member])
                if is_choosing and len(games := games[(known[games] == NO_ASK) | again]):
                    is_new = known[games] == NO_ASK
                    actions[games[is_new]] = self._choose(member, games, is_new)[is_new]
            self.batch.step(actions[self._games], self._games)
            if step + 1 == point.steps and point.rng is not None:
                self.rng.bit_generator.state = point.rng
            after_step()
        with without_calls(_refuse_unforeseen):
            seating = self.batch, self._games, self.lineups, self.members, self.rng
            play_turns(*seating, states=self._states, after_step=after_step)
        self.log.end()

    def _known_asks(self) -> Iterator[Array]:
        """Of each step that is not left to `play_turns`, which counts no text policy's asks."""
        yield from self.log.known.T
        while self.plan.has_text and not self.batch.over.all():
            yield np.full(self.plan.size, NO_ASK)

    def repeats(self, place: int, flips: float) -> bool:
        """Whether that player makes its known asks again, but for a share of `flips`.

        All the players choose, since they draw on one generator.
        """
        actions, differing = np.zeros(len(self.batch), np.int64), 0
        allowed = flips * np.count_nonzero(self.log.known != NO_ASK) / self.batch.rules.players
        for known in itertools.takewhile(lambda _: not self.batch.over.all(), self.log.known.T):
            for member, games in self._turns():
                chosen = self._choose(member, games, np.zeros(len(games), bool))
                actions[games] = np.where(known[games] == NO_ASK, chosen, known[games])
                is_own = self.places[games, self.batch.movers[games]] == place
                differing += int((is_own & (chosen != actions[games])).sum())
            if differing > allowed:
                return False
            self.batch.step(actions[self._games], self._games)
        return True

    def _turns(self) -> Iterator[tuple[int, Array]]:
        """Each member that is to move and its games, in the order that `play_turns` has."""
        games = self._games[~self.batch.over[self._games]]
        moving = self.lineups[games, self.batch.movers[games]]
        self._games = games[np.argsort(moving, kind="stable")]
        return ((member, games[moving == member]) for member in np.unique(moving).tolist())

    def _choose(self, member: int, games: Array, is_counted: Array) -> Array:
        policy, states = self.members[member], self._states.get(member)
        with noting_stand_ins() as stood_in:
            actions = choose_asks(policy, states, self.batch, games, self.rng)
        # A user's policy may hand only some of its views on. The totals are right even then.
        for row, is_random in zip(itertools.cycle(range(len(games))), stood_in):
            if is_counted[row]:
                self.log.text_asks[games[row], self.batch.movers[games[row]]] += 1, is_random
        return actions


def _refuse_unforeseen(text_policy: TextPolicy) -> None:
    raise Refusal(
        f'a policy handed its views to the text player "{text_policy.name}", which needs deals of '
        "its own. Keep that player in an attribute of the policy, where a match can find it."
    )
