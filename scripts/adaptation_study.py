"""What memory is worth on GoFishAdapt-v1: an agent beside its rivals without memory.

The agent imitates a specialist for each style, and has a loss that names the style. This takes
about half an hour of one core, and keeps what it has trained if it is stopped.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn

from gofish_agents import from_function, load
from gofish_agents.evaluation.series import score_episodes
from gofish_env import TASKS
from gofish_env.utils.files import write_atomically
from gofish_train import load_config, train
from gofish_train.every_ask import EveryAskCollector
from gofish_train.networks.categorical import masked_log_probs
from gofish_train.ppo import Minibatches
from gofish_train.trainer import Trainer

TASK, RUNS, SEED = TASKS["GoFishAdapt-v1"], Path("runs/adapt"), 2029
MEMBERS = load(TASK.opponents).members
QUIET = {"task": TASK.id, "evaluation_games": 1, "final_games": 1, "evaluate_every": 10**9}
SHARED = {"network": "shared", "every_ask": False, "series": 1, "threads": 1, "optimizer": "soap"}
SHARED |= {"parallel_games": 512, "minibatch": 1024, "gae_lambda": 0.6, "value_weight": 3}
FURTHER = {"reward": "books", "learning_rate": 0.01, "entropy": 0.03, "parallel_games": 1024}
STUDENT = {"width": 32, "depth": 2, "parallel_games": 256, "rollout_steps": 32, "minibatch": 768}


def style_of(member):
    return member.name.split("-")[0].replace("pupil", "master")


def trained(name, **settings):
    return train(load_config(**QUIET | settings), RUNS / name, resume=True, progress=False).policy


def specialists():
    further = (
        SHARED | FURTHER | {"start_from": RUNS / "shared", "steps": 2**21, "parallel_games": 1024}
    )
    return {
        style: trained(style, opponents=[m for m in MEMBERS if style_of(m) == style], **further)
        for style in dict.fromkeys(map(style_of, MEMBERS))
    }


def imitate(name, teachers, **settings):
    """The student plays, and learns what the specialist for its table would have asked."""
    if (path := RUNS / f"{name}.onnx").exists():
        return load(path)
    config = load_config(task=TASK.id, learning_rate=0.01, steps=2**22, **STUDENT | settings)
    trainer = Trainer(config, list(MEMBERS))
    policy, [env] = trainer.model.policy, trainer.envs
    networks = [each.network(TASK.rules) for each in teachers.values()]
    styles, turns = np.array([list(teachers).index(style_of(each)) for each in MEMBERS]), env.turns
    # The agent takes no hands, so a rollout has room there for the style.
    env.turns = lambda: turns()._replace(hands=styles[env._batch.lineups.max(axis=1)])  # noqa: SLF001
    namer, pooled = nn.Linear(policy.mlp_extractor.pools[0].in_features, len(teachers)), {}
    policy.optimizer.add_param_group({"params": list(namer.parameters())})
    policy.mlp_extractor.pools[0].register_forward_pre_hook(lambda _, x: pooled.update(mean=x[0]))
    collector, updates = (
        EveryAskCollector(env, policy, config, 0),
        config.steps // config.rollout_size,
    )
    for update in range(updates):
        for group in policy.optimizer.param_groups:
            group["lr"] = config.learning_rate * (1 - update / updates)
        for batch in Minibatches([collector.collect()], "cpu").get(config.minibatch):
            inputs = batch.observations
            seen = inputs.observations[inputs.moves, : networks[0].encoding.size]
            style = inputs.hands[inputs.moves]
            taught = np.empty((len(seen), TASK.rules.num_actions), np.float32)
            for number, network in enumerate(networks):
                taught[style == number] = network.forward(seen[style == number])
            target = masked_log_probs(torch.from_numpy(taught), batch.action_masks).exp()
            own = masked_log_probs(policy.run(inputs).logits, batch.action_masks)
            naming = nn.functional.cross_entropy(namer(pooled["mean"][:, 0]), torch.tensor(style))
            policy.optimizer.zero_grad()
            (naming - (target * own).sum(dim=0).mean()).backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 0.5)
            policy.optimizer.step()
    write_atomically(path, trainer.policy(name).model)
    return load(path)


def wiped(policy):
    """`policy`, with its state set to zero after each game."""
    over, rng = policy.encoding.layout["over"], np.random.default_rng(0)

    def act(observations, masks, state):
        actions, state = policy.act_on_observations(observations, masks, state, rng)
        state[over.read(observations)[:, 0] == 1] = 0
        return actions, state

    return from_function(act, task=TASK.id, state_shape=policy.initial_state(1).shape[1:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default=TASK.validated_against)
    parser.add_argument("--games", type=int, default=20_000)
    flags = parser.parse_args()
    torch.set_num_threads(1)

    def report(name, policy, against=flags.against, games=flags.games):
        result = score_episodes(
            policy, load(against), games, SEED, rules=TASK.rules, series=TASK.series
        )
        print(f"{name}: {result.win_share:.1%} [{result.low:.1%}, {result.high:.1%}]", flush=True)

    report("shared", trained("shared", **SHARED | {"steps": 2**23, "parallel_games": 2048}))
    teachers = specialists()
    for member in (members := load(flags.against).members):
        games = flags.games // len(members)
        report(f"told {member.name}", teachers[style_of(member)], member, games)
    report("agent", agent := imitate("agent", teachers, cell="gru"))
    report("agent, wiped", wiped(agent))
    report("none, imitating", imitate("none", teachers, cell="none"))
