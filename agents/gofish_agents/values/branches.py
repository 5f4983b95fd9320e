"""Kernels that play out what else could have happened."""

from gofish_agents.sampling import deck_walk
from gofish_env.engine import play
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import NOBODY, Struct
from gofish_env.utils.arrays import Array

# Steps of the sampler's walk for each unseen card: before the first game, and between games.
_FIRST_STEPS, _STEPS_BETWEEN = 60, 4


@kernel
def top_of_pond(game: Struct) -> int:
    return int(game.public.ranks * game.public.suits - game.public.pond_size)


@kernel
def write_draws(
    states: Array,
    no_log: Array,
    games: Array,
    actions: Array,
    rank_rows: Array,
    outcomes: Array,
    origins: Array,
    chances: Array,
) -> int:
    """Play each action on every cut of its game's pond, the uncut one first. Returns the count.

    A cut of a fair shuffle is a fair shuffle, so the cuts stand for all that could have been
    drawn. Those that draw one card of the same rank share a row.
    """
    count = 0
    for row in range(len(games)):
        game = states[games[row]]
        pond, top = int(game.public.pond_size), top_of_pond(game)
        rank_rows[:] = NOBODY
        for cut in range(max(pond, 1)):
            rank = game.deck[top + cut] if pond else 0
            if rank_rows[rank] != NOBODY:
                chances[rank_rows[rank]] += 1 / pond
                continue
            outcomes[count] = game
            after = outcomes[count]
            for card in range(pond):
                after.deck[top + card] = game.deck[top + (card + cut) % pond]
            play.ask(after, no_log, actions[row])
            drawn = pond - after.public.pond_size
            origins[count], chances[count] = row, 1 / pond if drawn else 1.0
            count += 1
            if drawn == 0:
                break
            if drawn == 1:
                rank_rows[rank] = count - 1
    return count


@kernel
def sort_ponds(states: Array, copies: Array) -> None:
    """So that nothing that values these games can know which card is to come."""
    for row in range(len(states)):
        game = states[row]
        place = top_of_pond(game)
        copies[:] = 0
        for card in range(place, place + game.public.pond_size):
            copies[game.deck[card]] += 1
        for rank in range(game.public.ranks):
            for _ in range(copies[rank]):
                game.deck[place] = rank
                place += 1


@kernel
def write_guesses(
    views: Array, logs: Array, keys: Array, walks: Array, no_log: Array, asks: Array, out: Array
) -> None:
    """Play each of `asks` in the same games, which fit one view. `out` is [walk, game, ask]."""
    walk, public = walks[0], views[0].public
    for chain in range(len(keys)):
        deck_walk.start(walk, public, logs[0], keys[chain])
        for sample in range(out.shape[1]):
            deck_walk.wander(walk, _STEPS_BETWEEN + (_FIRST_STEPS if sample == 0 else 0))
            # Inside the loop over asks, this would take ten seconds more to compile.
            deck_walk.write_game(walk, public, out[chain, sample, 0])
            for nth in range(len(asks) - 1, -1, -1):
                out[chain, sample, nth] = out[chain, sample, 0]
                play.ask(out[chain, sample, nth], no_log, asks[nth])
