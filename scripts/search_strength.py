"""`search` against `hard`, and its cost, as Markdown: python scripts/search_strength.py"""

import argparse
import time

from gofish_agents import evaluate
from gofish_agents.search import DEFAULT_BUDGET, SearchPolicy
from gofish_env import Rules


class TimedSearch(SearchPolicy):
    asks = seconds = 0

    def act_batch(self, views, rng):
        start = time.process_time()
        actions = super().act_batch(views, rng)
        self.seconds += time.process_time() - start
        self.asks += len(views)
        return actions


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=int, default=DEFAULT_BUDGET)
    parser.add_argument("--players", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--games", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Players | Win share | 95% interval | Par | Games | CPU time an ask |")
    print("|--:|--:|--:|--:|--:|--:|")
    for players in options.players:
        rules, search = Rules(players=players), TimedSearch(options.budget)
        evaluate("search:1", "hard", rules, games=1)  # loads the kernels and the table of values
        result = evaluate(search, "hard", rules, options.games, options.seed)
        milliseconds = 1000 * search.seconds / search.asks
        print(
            f"| {players} | {result.win_share:.1%} | {result.low:.1%} - {result.high:.1%} "
            f"| {result.par:.1%} | {result.games:,} | {milliseconds:.1f} ms |",
            flush=True,
        )
