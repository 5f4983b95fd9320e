"""Solve a small deck with OpenSpiel's CFR+: python examples/openspiel_cfr.py [ITERATIONS]"""

import sys

from open_spiel.python.algorithms import cfr, expected_game_score

from gofish_agents import best_response, evaluate
from gofish_agents.openspiel import from_openspiel, load_game, to_openspiel
from gofish_env import Rules


def solve(rules, iterations):
    solver = cfr.CFRPlusSolver(load_game(rules))
    for _ in range(iterations):
        solver.evaluate_and_update_policy()
    return from_openspiel(solver.average_policy(), name="cfr")


def first_seat_share(policy):
    """Seat 0's exact win share when the policy plays itself."""
    game = load_game(policy.rules)
    both = [to_openspiel(policy, game)] * 2
    return (expected_game_score.policy_value(game.new_initial_state(), both)[0] + 1) / 2


if __name__ == "__main__":
    policy = solve(Rules(ranks=2, suits=4, hand_size=2), int(sys.argv[1]) if sys.argv[1:] else 30)
    print(best_response(policy))
    print(f"Against itself, seat 0 wins {first_seat_share(policy):.2%}.")
    print(evaluate(policy, "random"))
