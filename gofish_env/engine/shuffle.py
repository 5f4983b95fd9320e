"""Counter-based shuffling: a deck depends on (seed, slot, episode) and nothing else."""

import numpy as np

from gofish_env.engine.jit import kernel
from gofish_env.utils.arrays import Array


@kernel
def mix(key: np.uint64, counter: int) -> np.uint64:
    """Output number `counter` of the SplitMix64 stream that starts at `key`."""
    bits = key + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def below(bits: np.uint64, limit: int) -> int:
    """Random bits as a number in `range(limit)`."""
    return int(np.int64(((bits >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32)))


@kernel
def shuffle(deck: Array, ranks: int, suits: int, seed: np.uint64, slot: int, episode: int) -> None:
    # Hashing the seed first keeps neighbouring seeds from sharing games.
    key = mix(mix(mix(seed, 0), slot), episode)
    card = 0
    for rank in range(ranks):
        for _ in range(suits):
            place = below(mix(key, card), card + 1)
            deck[card] = deck[place]
            deck[place] = rank
            card += 1


@kernel
def shuffle_decks(decks: Array, ranks: int, suits: int, seed: np.uint64, first_slot: int) -> None:
    for row in range(len(decks)):
        shuffle(decks[row], ranks, suits, seed, first_slot + row, 0)
