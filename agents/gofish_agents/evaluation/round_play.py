"""The games of one round and their players, and the ways to play them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from gofish_agents.evaluation.action_log import ActionLog
from gofish_agents.loading import is_built_in
from gofish_agents.records.games import NO_ASK
from gofish_agents.text_policy import TextPolicy, noting_stand_ins, without_calls
from gofish_env.kernel_api import batch_from_decks
from gofish_env.mixture import seat_members
from gofish_env.seat_states import SeatStates
from gofish_env.turns import add_states, choose_asks, play_turns
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_env.utils.seeding import derive_rng


class RoundPlay:
    """`lineups[game, seat]` is an index into `members`: the players, or a mixture's members."""

    def __init__(self, log: ActionLog) -> None:
        self.log, plan = log, log.plan
        # From a stream of their own, so that a resumed round meets the same members.
        drawing = derive_rng(plan.seed, "arena members", plan.deals.start)
        self.places, policies = plan.lineups(), [player.policy for player in plan.players]
        self.members, self.lineups = seat_members(policies, self.places, drawing)
        keep_log = any(member.needs_log for member in self.members)
        self.batch = batch_from_decks(plan.rules, plan.decks(), keep_log)
        self.rng = derive_rng(plan.seed, "arena policies", plan.deals.start)
        self._games, self._states = np.arange(plan.size), dict[int, SeatStates]()
        add_states(self._states, self.members, self.batch)

    def catch_up(self, after_step: Callable[[], None]) -> None:
        """Play the steps that have known asks.

        Up to the resume point no policy is called, unless one remembers and must see its games
        again. Past it, built-in policies choose again, which keeps the generator in step, and a
        user's policy makes only the asks that are not known.
        """
        point = self.log.point
        for step, known in enumerate(self.log.known.T):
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

    def finish(self, after_step: Callable[[], None]) -> None:
        """Play to the end. With a text policy that takes a loop that counts each game's asks."""
        batch, actions = self.batch, np.zeros(len(self.batch), np.int64)
        while self.log.plan.has_text and not batch.over.all():
            for member, games in self._turns():
                actions[games] = self._choose(member, games, np.ones(len(games), bool))
            batch.step(actions[self._games], self._games)
            after_step()
        with without_calls(_refuse_unforeseen):
            seating = batch, self._games, self.lineups, self.members, self.rng
            play_turns(*seating, states=self._states, after_step=after_step)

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
