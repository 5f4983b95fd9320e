"""A few steps of GRPO with TRL, after language_model_sft.py: python examples/language_model_grpo.py

A group is several replies to one prompt. Each is played in its own copy of the environment, where
`master` then finishes the game, so all of them meet the same cards.
"""

import copy

import gymnasium
import numpy as np
from datasets import Dataset
from language_model_sft import RULES, parser_with, score, settings_from, top_layers_of
from trl import GRPOConfig, GRPOTrainer

from gofish_agents import load

parser = parser_with(__doc__, "runs/sft", 6, "runs/grpo")
parser.add_argument("--group", type=int, default=4, help="replies to each prompt")
options = parser.parse_args()
master = load("master-v1")


def play(env, reply, seed):
    """The reply and then master's asks. Returns the reward, and a prompt and a copy at each ask."""
    rng, earned, positions = np.random.default_rng(seed), 0.0, []
    while True:
        view = env.unwrapped.views()[0]
        prompt, reward, *ended, _ = env.step(reply or view.format_ask(master.act(view, rng)))
        earned, reply = earned + reward, None
        if any(ended):
            return earned, positions
        positions.append((prompt, copy.deepcopy(env)))


def outcome(completions, position, **_):
    """TRL passes each column of the dataset by its name."""
    replies = (completion[0]["content"] or "?" for completion in completions)
    pairs = zip(replies, position, strict=True)
    return [play(copy.deepcopy(envs[number]), reply, number)[0] for reply, number in pairs]


env, rows, envs = gymnasium.make("gofish_env:GoFishText-v0", rules=RULES, reward="books"), [], []
for seed in range(10 * options.steps):
    env.reset(seed=seed)
    for prompt, branch in play(env, None, seed)[1]:
        if branch.unwrapped.action_masks().sum() > 1:  # a forced ask teaches nothing
            rows.append({"prompt": [{"role": "user", "content": prompt}], "position": len(envs)})
            envs.append(branch)

config = GRPOConfig(
    num_generations=options.group,
    per_device_train_batch_size=options.group,
    max_completion_length=12,
    learning_rate=1e-5,
    logging_steps=1,
    **settings_from(options),
)
trainer = GRPOTrainer(top_layers_of(options.model), outcome, config, Dataset.from_list(rows))
trainer.train()
trainer.save_model()
score(options.out, options.games)
