"""Settings under which a whole training run takes about a second."""

SMALL = {
    "ranks": 3,
    "suits": 3,
    "hand_size": 2,
    "opponents": "hard",
    "parallel_games": 16,
    "rollout_steps": 64,
    "minibatch": 512,
    "width": 8,
    "steps": 6144,  # three iterations
    "evaluate_every": 4096,
    "evaluation_games": 100,
    "final_games": 100,
}
LEAGUE = {"league_share": 0.5, "league_size": 1, "snapshot_every": 2048}


def flags(settings):
    return [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]
