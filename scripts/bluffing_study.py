"""Whether a trained policy bluffs, and what it gains: python scripts/bluffing_study.py CONFIG

One recipe is trained three times under `must_hold=False`, each time with another limit on the
learner's own asks. Its opponents may always bluff. The output is two Markdown tables.
"""

import argparse
from collections import Counter

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback

from gofish_agents import load
from gofish_agents.evaluation.comparison import play_match
from gofish_env import Policy
from gofish_train import GoFishVecEnv, SharedPolicy, load_config

# The kinds of ask. The last three name a rank that the mover lacks.
KINDS = HELD, TAKE, CALL, BLIND = range(4)
KIND_NAMES = ("Held", "Take", "Call", "Blind")
LIMITS = {"honest": [HELD], "takes": [HELD, TAKE], "free": [HELD, TAKE, CALL, BLIND]}


def kinds_of_asks(encoding, observations):
    """[game, action]. A take is of cards known to be there; a call, of a rank the seat named."""
    fields = encoding.decode(observations)
    held, known, named = fields["hand"][:, None], fields["known"][:, 1:], fields["recency"][:, 1:]
    kinds = np.select([held > 0, known > 0, named > 0], [HELD, TAKE, CALL], BLIND)
    return kinds.reshape(len(observations), -1)


class LimitedEnv(GoFishVecEnv):
    def __init__(self, config, allowed):
        settings = {"observation": config.observation, "reward": config.reward}
        super().__init__(config.parallel_games, config.opponents, rules=config.rules, **settings)
        self.allowed = allowed

    def reset(self):
        self.observations = super().reset()
        return self.observations

    def step_wait(self):
        self.observations, rewards, done, infos = super().step_wait()
        # The scale on which `gofish train` pays for books.
        return self.observations, rewards * self.rules.ranks**-0.5, done, infos

    def action_masks(self):
        kinds = kinds_of_asks(self.encoding, self.observations)
        return super().action_masks() & np.isin(kinds, self.allowed)


class FallingEntropy(BaseCallback):
    def __init__(self, config):
        super().__init__()
        self.config = config

    def _on_step(self):
        self.model.ent_coef = self.config.entropy * (1 - self.num_timesteps / self.config.steps)
        return True


class Trained(Policy):
    """Samples its asks, since greedy tables stall, and counts them by kind."""

    def __init__(self, config, limit, seed):
        self.name, self.encoding, self.counts = limit, config.encoding, Counter()
        self.model = MaskablePPO(
            SharedPolicy,
            LimitedEnv(config, LIMITS[limit]),
            learning_rate=lambda remaining: config.learning_rate * max(remaining, 0),
            n_steps=config.rollout_steps,
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            gamma=config.gamma,
            gae_lambda=config.gae_lambda,
            clip_range=config.clip_range,
            vf_coef=config.value_weight,
            policy_kwargs={"encoding": config.encoding, "width": config.width},
            seed=seed,
        ).learn(config.steps, FallingEntropy(config))

    def act_batch(self, views, rng):
        observations = self.encoding.encode(views)
        kinds = kinds_of_asks(self.encoding, observations)
        masks = (views.action_mask == 1) & np.isin(kinds, LIMITS[self.name])
        actions, _ = self.model.predict(observations, action_masks=masks)
        self.counts.update(kinds[np.arange(len(actions)), actions].tolist())
        return actions


def cell(middle, result, sign=""):
    return f"{100 * middle:{sign}.1f} ±{50 * (result.high - result.low):.1f}"


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def study(config, training_seed, games, seed):
    policies = {limit: Trained(config, limit, training_seed) for limit in LIMITS}
    tables, matches = [load("hard"), load("tips"), policies["honest"]], {}
    print_row("Learner", *KIND_NAMES, "`hard`", "`tips`", "honest")
    for limit, policy in policies.items():
        policy.counts.clear()
        played = [play_match(policy, tables[0], config.rules, games, seed)]
        kinds = [f"{policy.counts[kind] / policy.counts.total():.1%}" for kind in KINDS]
        played += [play_match(policy, table, config.rules, games, seed) for table in tables[1:]]
        matches[limit], results = played, [match.result for match in played]
        print_row(limit, *kinds, *(cell(result.win_share, result) for result in results))
        if stalled := sum(result.truncated for result in results):
            print(f"{stalled} of those games were truncated.")
    print_row("Paired gain", "`hard`", "`tips`", "honest")
    for limit in "honest", "takes":
        gaps = [
            free.minus(held) for free, held in zip(matches["free"], matches[limit], strict=True)
        ]
        print_row(f"free - {limit}", *(cell(gap.difference, gap, "+") for gap in gaps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--training-seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=2026)
    options = parser.parse_args()
    torch.set_num_threads(1)
    study(load_config(options.config), options.training_seed, options.games, options.seed)
