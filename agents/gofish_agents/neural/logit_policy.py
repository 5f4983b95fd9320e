"""What every network shares as a policy: asks from logits, and play in place where it is shared."""

from abc import abstractmethod

import numpy as np

from gofish_agents.action_selection import draw_from_logits, even_over_best, softmax
from gofish_agents.neural.shared.network import Network
from gofish_env import Refusal, Rules, Views
from gofish_env.engine import encode, loops, seating
from gofish_env.engine.store import Store
from gofish_env.engine.threads import run_split
from gofish_env.kernel_api import CompiledPolicy, SingleGameAsker, Turns, places_of, view_states
from gofish_env.utils.arrays import Array

PLAY_MODES = ("greedy", "sample")
#: Small enough that observations and activations stay in the processor's cache.
ROWS_PER_RUN = 252
_MOVERS = np.full(ROWS_PER_RUN, loops.MOVER)
_NO_SEED = np.uint64(0)


class LogitPolicy(CompiledPolicy):
    """Takes the best legal ask if its `play` is "greedy", and else draws one from the softmax."""

    play: str

    @abstractmethod
    def network(self, rules: Rules) -> Network:
        """Its shared network at this table."""

    def logits(self, views: Views) -> Array:
        """[view, action], in float32."""
        self.check_rules(views.rules)
        views.require_movers()
        return self._logits(views)

    def _logits(self, views: Views) -> Array:
        network = self.network(views.rules)
        asks = view_states(views, remembers=False)["public"]["asks"]  # only to end a stall
        return self._forward(network, network.encoding.encode(views), asks)

    def _forward(self, network: Network, observations: Array, asks: Array) -> Array:
        """The logits on every path to an ask. `asks` has how many each game has had."""
        return network.forward(observations)

    def probabilities(self, views: Views) -> Array:
        return self._chances(views, self.logits(views))

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return self._choose(self.logits(views), views.action_mask, rng.random(len(views)))

    def _not_finite(self) -> Refusal:
        return Refusal(f"{self.name} gave a logit that is not a finite number.")

    def _chances(self, views: Views, logits: Array) -> Array:
        legal = views.action_mask != 0
        if not np.isfinite(logits[legal]).all():
            raise self._not_finite()
        masked = np.where(legal, logits.astype(np.float64), -np.inf)
        return even_over_best(masked) if self.play == "greedy" else softmax(masked)

    def _choose(self, logits: Array, masks: Array, uniforms: Array) -> Array:
        actions = np.empty(len(logits), np.int64)
        if not draw_from_logits(logits, masks, self.play == "greedy", uniforms, actions):
            raise self._not_finite()
        return actions

    @property
    def plays_in_place(self) -> bool:
        """Not if a subclass or an attribute has replaced the way to an ask."""
        return self._keeps(LogitPolicy, "act_batch") and self._keeps(LogitPolicy, "logits")

    def play_in_place(self, turns: Turns, rng: np.random.Generator) -> None:
        count, rules = len(turns.games), turns.store.rules
        shared = self.network(rules), turns
        cost = 4 * rules.num_actions
        run_split(self._play, turns.threads, shared, turns.games, rng.random(count), row_cost=cost)

    def _play(self, network: Network, turns: Turns, games: Array, uniforms: Array) -> None:
        arrays, rules = (turns.store.states, turns.store.logs), turns.store.rules
        for start in range(0, len(games), ROWS_PER_RUN):
            some = games[start : start + ROWS_PER_RUN]
            seen, masks = _room(network, len(some))
            encode.observe_games(*arrays, places_of(network.encoding), some, _MOVERS, seen, masks)
            logits = self._forward(network, seen, turns.store.states["public"]["asks"][some])
            actions = self._choose(logits, masks, uniforms[start:])
            paid = np.empty((len(some), rules.players), np.float32)
            movers = np.empty(len(some), np.int8)
            loops.step_games(*arrays, _NO_SEED, False, turns.reward, some, actions, paid, movers)
            turns.movers[some] = movers
            seating.add_rows(turns.earned, some, paid)

    def single_game_asker(self, rules: Rules) -> SingleGameAsker:
        network = self.network(rules)
        places, (seen, masks) = places_of(network.encoding), _room(network, 1)
        # Made once, since each would cost a twentieth of an ask.
        observation, mask, uniform = seen[0], masks[0], np.empty(1)

        def ask(store: Store, reward: int, tally: Array, rng: np.random.Generator) -> int:
            states, logs, uniform[0] = store.states, store.logs, rng.random()
            encode.observe_game(states, logs, places, 0, loops.MOVER, observation, mask)
            logits = self._forward(network, seen, states["public"]["asks"])
            action = self._choose(logits, masks, uniform).item()
            return loops.step_first(states, logs, action, reward, tally)

        return ask


def _room(network: Network, games: int) -> tuple[Array, Array]:
    """For their observations and masks."""
    encoding = network.encoding
    seen = np.empty((games, encoding.size), np.float32)
    return seen, np.empty((games, encoding.rules.num_actions), np.int8)
