import random

import gymnasium
import numpy as np
import pytest

from gofish_agents import evaluate, load
from gofish_env import Encoding, Game, GameBatch, IllegalAction, Rules, Views, gofish_v0
from playing import ENCODINGS, HOUSE_TABLES, TABLES, Spy, positions


def public_course(game):
    """What happened, worked out from the whole log and not from any view."""
    hidden = ("deal", "draw", "refill")
    return [event._replace(rank=None) if event.kind in hidden else event for event in game.log]


def reshuffle_unseen(game, seat, chooser):
    """A game with the same public course in which other cards went to the other seats."""
    drawn = [event for event in game.log if event.kind in ("deal", "draw", "refill", "show")]
    theirs = [at for at, event in enumerate(drawn) if event.seat != seat and event.kind != "show"]
    unseen = theirs + list(range(len(drawn), game.rules.deck_size))
    twin, course = game, public_course(game)
    for _ in range(20 if theirs else 0):
        deck, one, other = twin.deck, chooser.choice(theirs), chooser.choice(unseen)
        deck[one], deck[other] = deck[other], deck[one]
        try:
            swapped = Game.replay(game.rules, deck, game.actions)
        except IllegalAction:
            continue
        if public_course(swapped) == course:
            twin = swapped
    return twin


def all_that_is_shown(game, seat):
    view = game.view(seat)
    shown = [view._states.tobytes(), view._logs.tobytes(), game.last_outcome]
    if seat == game.mover and not game.over:
        shown.append(load("master").logits(Views.stack([view])).tobytes())
    for name in ENCODINGS:
        batch = GameBatch(game.rules, 1, observation=name, autoreset=False)
        batch.reset(decks=game.deck)
        for action in game.actions:
            batch.step([action])
        arrays = [Encoding(game.rules, name).encode(view), *batch.observe(seats=seat)]
        shown += [array.tobytes() for array in arrays]
    return shown


@pytest.mark.parametrize("rules", TABLES + HOUSE_TABLES, ids=str)
def test_reshuffling_unseen_cards_changes_no_view_and_no_encoding(rules):
    chooser, other_hands_differed = random.Random(0), 0
    full_deck = rules.ranks == 13
    for seed in range(2 if full_deck else 6):
        for game in positions(rules, seed):
            if game.asks in ((0, 3, 9, 20, 40) if full_deck else (0, 2, 5)):
                seat = chooser.randrange(rules.players)
                twin = reshuffle_unseen(game, seat, chooser)
                other_hands_differed += not np.array_equal(twin.hands, game.hands)
                assert all_that_is_shown(twin, seat) == all_that_is_shown(game, seat)
    assert other_hands_differed >= 5


def test_view_holds_no_reference_to_the_game():
    view = Game(seed=0).view(0)
    assert set(view._states.dtype.names) == {"seat", "hand", "public"}
    assert view._states.base is None
    assert view._logs.base is None


def test_info_holds_nothing_hidden():
    env = gymnasium.make("gofish_env:GoFish-v0")
    assert env.reset(seed=0)[1].keys() == {"action_mask", "seat"}
    public = gofish_v0.env()
    public.reset(seed=0)
    assert public.infos == {"player_0": {}, "player_1": {}}


@pytest.mark.parametrize("where", ["arena", "environment"])
def test_policy_gets_only_the_movers_view_and_a_generator_that_cannot_deal(where):
    spy, seed = Spy(), 123456789
    if where == "arena":
        evaluate(spy, "random", games=2, seed=seed)
    else:
        gymnasium.make("gofish_env:GoFish-v0", opponents=spy, seat=1).reset(seed=seed)
    assert all(np.array_equal(views.seat, views.mover) for views in spy.views)
    entropy = spy.rngs[0].bit_generator.seed_seq.entropy
    assert entropy != seed
    guess = Game(Rules(), seed=entropy)
    assert not np.array_equal(guess.hands[0], spy.views[0].hand[0])
