"""A person's game against policies, with undo."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from gofish_agents.records import Record
from gofish_app.table.coach import legal_asks
from gofish_app.table.narration import Beat, narrate, verdict
from gofish_app.table.policy_calls import State, choose, log_failure, require_playable
from gofish_env import Game, IllegalAction, Policy, Rules, View
from gofish_env.rules import RANK_WORDS
from gofish_env.text.ask_reader import Ask
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.seeding import check_seed, derive_rng, derive_seed

YOU = 0
NAMES = ("You", "Otto", "Coral", "Shelly")
TABLE_SIZES = range(2, len(NAMES) + 1)
NAME_IN_RECORDS = "human"


class OpponentFailed(Refusal):
    """A policy raised or broke the rules. The details may name its cards: they are logged."""


def check_table_size(players: int) -> None:
    whole_number("the number of players", players, TABLE_SIZES[0], TABLE_SIZES[-1])


def round_seeds(seed: int | None) -> Iterator[int]:
    """A seed for each game of an evening. None of them gives away another."""
    seed = check_seed(seed)
    return (derive_seed(seed, "round", number) for number in itertools.count())


class _Stop(NamedTuple):
    """A game that waits on you or is over, and what the policy in each seat remembers by then."""

    game: Game
    states: dict[int, State]


class HumanGame:
    """You are seat 0. Between calls the game waits on you or is over.

    Until it is over, nothing public here tells more than your view does.
    """

    #: The name of the player whose policy is choosing. Another thread may read it.
    thinking: str | None = None

    def __init__(
        self,
        rules: Rules,
        opponents: Sequence[Policy],
        seed: int | None = None,
        deck: ArrayLike | None = None,
    ) -> None:
        check_table_size(rules.players)
        for opponent in opponents:
            require_playable(opponent, rules)
        self.rules, self.opponents = rules, tuple(opponents)
        self.names = NAMES[: rules.players]
        self._seed = check_seed(seed)
        self._choices: dict[int, tuple[int, State]] = {}
        deal_seed = derive_seed(self._seed, "deal") if deck is None else None
        self._stops = [self._let_opponents_play(Game(rules, deal_seed, deck), {})]

    @property
    def _game(self) -> Game:
        return self._stops[-1].game

    @property
    def view(self) -> View:
        return self._game.view(YOU)

    def earlier_views(self) -> Iterator[View]:
        """Your view at each of your asks so far. Later play does not change them."""
        return (stop.game.view(YOU) for stop in self._stops[:-1])

    @property
    def over(self) -> bool:
        return self._game.over

    @property
    def winners(self) -> list[int]:
        return self._game.winners

    @property
    def verdict(self) -> str | None:
        return verdict(self._game, self.names, YOU) if self.over else None

    @property
    def can_undo(self) -> bool:
        return len(self._stops) > 1

    def beats(self) -> list[Beat]:
        return narrate(self._game, self.names, YOU, you=YOU)

    def ask(self, target: int | None, rank: int) -> None:
        """Ask `target`, or None with nobody to ask, and play on until you are to move again.

        If this raises, the game is unchanged.
        """
        action = legal_asks(self.view).get(Ask(target, rank))
        if action is None:
            raise IllegalAction(self._explain_illegal(target, rank))
        game = self._game.copy()
        game.step(action)
        self._stops.append(self._let_opponents_play(game, self._stops[-1].states))

    def undo(self) -> None:
        """Take back your last question and all that followed."""
        if not self.can_undo:
            raise Refusal("there is no question to take back.")
        self._stops.pop()

    def record(self) -> Record:
        if not self.over:
            raise Refusal("a record shows every card, so it waits until the game is over.")
        return Record.from_game(self._game, [NAME_IN_RECORDS, *(o.name for o in self.opponents)])

    def _explain_illegal(self, target: int | None, rank: int) -> str:
        asks = legal_asks(self.view)
        if not asks:
            return "the game is over."
        word = RANK_WORDS[whole_number("rank", rank, 0, self.rules.ranks - 1, IllegalAction)]
        if self.view.book_owners[rank] >= 0:
            return f"the book of {word}s is down, so nobody can ask for them."
        if all(ask.rank != rank for ask in asks):
            return f"you hold no {word}s, so you cannot ask for them."
        names = dict.fromkeys(self.names[ask.target] for ask in asks if ask.target is not None)
        if not names:
            return "nobody else has cards, so you can only fish."
        return f"you can ask {' or '.join(names)}."

    def _let_opponents_play(self, game: Game, states: dict[int, State]) -> _Stop:
        states = dict(states)
        while not game.over and game.mover != YOU:
            seat = game.mover
            policy = self.opponents[seat - 1]
            position = derive_seed(self._seed, "position", *game.actions)
            self.thinking = self.names[seat]
            try:
                # Remembered, since a policy may have randomness of its own.
                action, states[seat] = self._choices.get(position) or choose(
                    policy, game.view(seat), states.get(seat), derive_rng(position, "choice")
                )
                game.step(action)
            except Exception as error:  # a user's policy may raise anything
                words = f"{self.names[seat]} ({policy.name}) failed to make a legal ask."
                log_failure(words, error)
                raise OpponentFailed(words) from error
            finally:
                self.thinking = None
            self._choices[position] = action, states[seat]
        return _Stop(game, states)
