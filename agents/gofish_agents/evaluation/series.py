"""Scores a policy on an environment's episodes, which may be series of games."""

from typing import Any

import numpy as np

from gofish_agents.evaluation.results import Result, StandIns
from gofish_agents.evaluation.schedule import describe
from gofish_agents.evaluation.statistics import RunningMean
from gofish_agents.fingerprints import identify
from gofish_agents.text_policy import noting_stand_ins
from gofish_env import Policy, Rules
from gofish_env.envs.episodes import play_episodes
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.policy import ObservationPolicy, require_rules
from gofish_env.utils.seeding import derive_rng, derive_seed

# Part of what decides the benchmark's deals, so it is frozen with them.
_EPISODES_AT_ONCE = 2_000


def score_episodes(
    policy: Policy,
    against: Policy,
    games: int,
    seed: int,
    observed_only: bool = False,
    *,
    rules: Rules,
    series: int = 1,
    **settings: Any,
) -> Result:
    """`settings` are the environment's. The interval takes an episode as one sample."""
    if not observed_only and isinstance(policy, ObservationPolicy):
        own = policy.encoding_at(rules)
        settings |= {n: getattr(own, n) for n in ("observation", "history_length", "every_ask")}
    require_rules(policy, rules, settings.setdefault("every_ask", policy.needs_every_ask))
    require_rules(against, rules)
    settings |= {"rules": rules, "series": series, "on_illegal": "random"}
    counts = np.zeros(2, np.int64)
    episodes, shares, totals = -(-games // series), RunningMean(), np.zeros(3)
    players = {describe(each): identify(each, rules) for each in (policy, against)}
    with noting_stand_ins() as stood_in:
        for first in range(0, episodes, _EPISODES_AT_ONCE):
            size, keep_log = min(episodes - first, _EPISODES_AT_ONCE), policy.needs_log
            seat_batch = SingleSeatBatch(size, against, keep_log=keep_log, **settings)
            seat_batch.reset(deals := derive_seed(seed, "episodes", first))
            counts += play_episodes(policy, seat_batch, derive_rng(deals, "learner"), observed_only)
            shares.add(seat_batch.win_shares(seat_batch.all))
            totals += seat_batch.totals(seat_batch.all).sum(axis=0)
    names, games = (describe(policy), describe(against)), episodes * series
    readers = ", ".join(name for name, each in players.items() if each.text_policies)
    stand_ins = [StandIns(readers, len(stood_in), sum(stood_in))] * bool(stood_in)
    if isinstance(policy, ObservationPolicy) and not policy.masked:
        stand_ins.append(StandIns(names[0], *counts.tolist()))
    return Result(
        *(*names, rules, seed, games, shares.mean, *shares.interval()),
        mean_books=float(totals[1] / games),
        truncated=int(totals[2]),
        stand_ins=tuple(stand_ins),
        fingerprints={name: each.fingerprint for name, each in players.items()},
    )
