"""What the tests of the playing table share."""

import functools
import itertools
import threading
from contextlib import contextmanager

import numpy as np

from gofish_agents import load
from gofish_agents.records import Record
from gofish_app.table.coach import legal_asks
from gofish_app.table.human_game import HumanGame, round_seeds
from gofish_env import Game, Policy, RecurrentPolicy


class Scripted(Policy):
    """Plays a game's recorded actions, whatever its cards."""

    def __init__(self, actions):
        self.actions = actions

    def act_batch(self, views, rng):
        return np.array([self.actions[asks] for asks in views.asks])


class Wayward(Policy):
    """Asks at random from a stream of its own, and gives no probabilities."""

    def __init__(self):
        self.own_rng = np.random.default_rng(0)

    def act_batch(self, views, rng):
        return np.array([self.own_rng.choice(view.legal_actions()) for view in views])


class Cheat(Policy):
    """Asks for a rank that it does not hold."""

    def act_batch(self, views, rng):
        return views.hand.argmin(axis=1)


class Crash(Policy):
    def act_batch(self, views, rng):
        raise RuntimeError(f"secret hand {views.hand.tolist()}")


class Mistaken(Policy):
    """Has a bug that raises ValueError, as bad input does."""

    def act_batch(self, views, rng):
        return views.hand + np.zeros(99)


class Counting(RecurrentPolicy):
    """Asks by a count of its own asks, which it writes over. It fails if that count is wrong."""

    def initial_state(self, count):
        return np.zeros((count, 2), np.int64)

    def act_with_state(self, views, state, rng):
        actions = self._actions(views, state)
        state[:, 0] += 1
        state[:, 1] = views.seat
        return actions, state

    def _actions(self, views, state):
        actions = []
        for view, (count, seat) in zip(views, state, strict=True):
            assert count == sum(event[:2] == ("ask", view.seat) for event in view.log)
            assert seat == (view.seat if count else 0)
            actions.append(view.legal_actions()[count % len(view.legal_actions())])
        return np.array(actions)


class CountingAloud(Counting):
    def probabilities_with_state(self, views, state):
        chances = np.eye(views.rules.num_actions)[self._actions(views, state)]
        state += 99
        return chances


class Gate:
    """Holds up whoever calls `function`, for as long as a test wants to look at the wait."""

    def __init__(self, monkeypatch, owner, function):
        self.reached, self.opened = threading.Event(), threading.Event()
        original = getattr(owner, function)
        self.calls = 0

        def held(*arguments):
            self.calls += 1
            self.reached.set()
            self.opened.wait()
            return original(*arguments)

        monkeypatch.setattr(owner, function, held)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.opened.set()


class HeadsUp(Wayward):
    def check_rules(self, rules):
        if rules.players != 2:
            raise ValueError("HeadsUp plays two-player games only.")


def plain_ask(human_game):
    """An ask that varies with the game, so that no table stalls on it."""
    asks = list(legal_asks(human_game.view))
    return asks[human_game.view.asks % len(asks)]


def play_out(human_game, until=lambda human_game: False):
    while not human_game.over and not until(human_game):
        human_game.ask(*plain_ask(human_game))
    return human_game


def first_round(rules, seed, opponent="medium"):
    """The first game that `gofish play --seed` deals."""
    return HumanGame(rules, [load(opponent)] * (rules.players - 1), next(round_seeds(seed)))


def nobody_to_ask(human_game):
    return any(ask.target is None for ask in legal_asks(human_game.view))


@functools.cache
def seed_where(rules, happens):
    """A seed whose first round, played by `plain_ask`, is short and comes to `happens`."""
    found = []
    for seed in range(2000):
        if happens(human_game := play_out(first_round(rules, seed), happens)):
            log = play_out(human_game).view.log
            found.append((sum(event[:2] == ("ask", 0) for event in log), seed))
        if len(found) == 8:
            break
    return min(found)[1]


def bot_record(rules, seed=0, bot="medium", players=None):
    game, policy, rng = Game(rules, seed=seed), load(bot), np.random.default_rng(seed)
    while not game.over:
        game.step(policy.act(game.view(game.mover), rng))
    return Record.from_game(game, players or [bot] * rules.players)


def twin_deck(rules, deck, actions, seat=0):
    """Another deck under which `seat` sees the same after `actions`, but another hand differs."""
    game = Game.replay(rules, deck, actions)
    drawn = len(deck) - game.view(seat).pond_size
    # Only a card that has left the pond can change a hand.
    for one, other in itertools.product(reversed(range(len(deck))), range(drawn)):
        twin = list(deck)
        twin[one], twin[other] = twin[other], twin[one]
        try:
            replayed = Game.replay(rules, twin, actions)
        except ValueError:
            continue
        if (replayed.hands != game.hands).any() and replayed.view(seat) == game.view(seat):
            return twin
    return None


@contextmanager
def running(app):
    """The address of `app`, served on a free loopback port."""
    from gofish_app.web.server import listen, make_server

    with listen("127.0.0.1", 0) as listener:
        server, port = make_server(app), listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()


def replay_of(records, folder, coach="hard", file="games.jsonl"):
    """The replay's app for a file of `records`. None is a damaged line. `coach` may be a menu."""
    from gofish_app.table.menu import Menu
    from gofish_app.table.record_index import RecordIndex
    from gofish_app.web.replay_api import replay_app

    path = folder / "replayed.jsonl"
    path.write_text("".join(f"{each and each.to_json()}\n" for each in records), "utf-8")
    menu = Menu(coach=coach) if isinstance(coach, str) else coach
    return replay_app(
        RecordIndex(path), menu, {"file": file, "game": 1, "ask": 0, "seat": None, "player": None}
    )
