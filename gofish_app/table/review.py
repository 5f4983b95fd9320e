"""Stepping through a record. A step is the number of asks that have been played."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gofish_agents.analysis.decisions import MOST_ASKS_RATED, Turn, turns_of
from gofish_agents.records import Record
from gofish_agents.records.names import composed
from gofish_agents.values.action_values import Rating, in_points
from gofish_app.table import coach
from gofish_app.table.names import display_names
from gofish_app.table.narration import Beat, describe_ask, narrate, verdict
from gofish_app.table.policy_calls import State
from gofish_env import Game, Policy, View
from gofish_env.events import counted
from gofish_env.text.ask_reader import Ask, ask_of
from gofish_env.utils.checks import Refusal, whole_number

MAX_ASKS = 10_000
_UNFINISHED = "The record stops here, before the end of the game."


@dataclass(frozen=True)
class Position:
    """What comes next. After the last ask there is only `memory`.

    `advice` is None at the asks of other seats than the watcher's, as it would show their cards.
    """

    step: int
    memory: list[coach.Memory]
    mover: int | None = None
    played: Ask | None = None
    coming: str = ""
    advice: coach.Advice | None = None


@dataclass(frozen=True)
class Comment:
    """A sentence on the coming ask. `kind` is "hint", "agrees", "differs" or "costs"."""

    kind: str
    text: str


class Review:
    """A record, as `seat` saw it or with all cards open.

    `names` take the place of the record's, `labels` name their policies, and the seat `you` is
    addressed as such. Only the asks of the `subject` are judged: that is `seat`, or else `you`, or
    for None every seat.
    """

    def __init__(
        self,
        record: Record,
        seat: int | None = None,
        names: Sequence[str] | None = None,
        you: int | None = None,
        labels: Sequence[str | None] = (),
    ) -> None:
        self.record, self.asks, self.you, self.labels = record, len(record.actions), you, labels
        if self.asks > MAX_ASKS:
            raise Refusal(f"this game has {self.asks:,} asks, and a replay shows {MAX_ASKS:,}.")
        last_seat = record.rules.players - 1
        self.seat = None if seat is None else whole_number("seat", seat, 0, last_seat)
        self.subject = you if seat is None else self.seat
        self.names = display_names(names or record.players)
        self._called = ["you" if at == you else name for at, name in enumerate(self.names)]
        self._end = record.replay()
        self.winners = self._end.winners
        self.verdict = verdict(self._end, self.names, you) if self._end.over else _UNFINISHED

    def beats(self) -> list[Beat]:
        return narrate(self._end, self.names, self.seat, you=self.you)

    def position(self, step: int, policy: Policy | None = None) -> Position:
        view = self._view_at(whole_number("step", step, 0, self.asks))
        if step == self.asks:
            return Position(step, coach.table_memory(view))
        earlier = (turn.view for turn in self._turns(view.seat, step))
        advice = coach.advise(view, policy, earlier) if self.seat in (None, view.seat) else None
        played = ask_of(view, self.record.actions[step])
        coming = f"Next, {self._called[view.seat]} will {describe_ask(*played, self._called)}."
        return Position(step, coach.table_memory(view), view.seat, played, coming, advice)

    def comment(self, position: Position, name: str) -> Comment | None:
        """What the coming ask cost, or else what the coach, called `name`, makes of it."""
        if position.played is None:
            return None
        if position.advice is None:
            return Comment("hint", "Advice would show their cards, which this view hides.")
        if rating := self.rating(position.step):
            better = describe_ask(*ask_of(self._view_at(position.step), rating.best), self._called)
            gain = f"{counted(in_points(rating.cost), 'percentage point')} more chance of winning"
            return Comment("costs", f"Better from the asker's view: {better}, for {gain}.")
        liked = [Ask(each.target, each.rank) for each in position.advice.options if each.favourite]
        if not liked or self.subject not in (None, position.mover):
            return None
        if position.played in liked:
            return Comment("agrees", f"{name} agrees.")
        if position.played in position.advice.plausible:
            return Comment("agrees", f"{name} might make this ask too.")
        return Comment("differs", f"{name} would {describe_ask(*liked[0], self._called)} instead.")

    def differences(self, policy: Policy) -> list[int]:
        """The steps at which the subject made an ask that the policy would hardly ever make."""
        states: list[State] = [None] * self.record.rules.players
        steps = []
        for view, action in self._turns(self.subject, self.asks):
            if not coach.is_plausible(action, coach.consult(policy, view, states[view.seat])[0]):
                steps.append(view.asks)
            states[view.seat] = coach.follow(policy, [view], states[view.seat])
        return steps

    def rated_steps(self) -> list[int]:
        return [view.asks for view, _ in self._turns(self.subject, MOST_ASKS_RATED)]

    def rating(self, step: int) -> Rating | None:
        """The rating of the subject's ask, if it clearly cost something. No coach has a say."""
        view = self._view_at(whole_number("step", step, 0, self.asks - 1))
        if step >= MOST_ASKS_RATED or self.subject not in (None, view.seat):
            return None
        rating = Turn(view, self.record.actions[step]).rate()
        return rating if rating.cost else None

    def _view_at(self, step: int) -> View:
        game = Game.replay(self.record.rules, self.record.deck, self.record.actions[:step])
        return game.view(game.mover)

    def _turns(self, seat: int | None, stop: int) -> Iterator[Turn]:
        """The asks of `seat`, or of every seat, before step `stop`."""
        rules = self.record.rules
        seats = range(rules.players) if seat is None else [seat]
        return turns_of(rules, self.record.deck, self.record.actions[:stop], seats)


def seat_of(record: Record, player: str, preferred: int | None = None) -> int | None:
    """Where `player` sits in this game, if anywhere. Of several seats, `preferred` or the first."""
    seats = [seat for seat, name in enumerate(record.players) if composed(name) == composed(player)]
    return preferred if preferred in seats else next(iter(seats), None)
