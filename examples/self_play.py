"""Self-play in a loop of your own: one network asks in every seat. Needs torch and onnxscript."""

import numpy as np
import torch
from ask_scorer import ENCODING, RULES, AskScorer, make_critic, parse_arguments, save_and_score
from torch.distributions import Categorical

from gofish_env import GameBatch, seat_advantages

GAMES, STEPS = 128, 32

arguments = parse_arguments(__doc__, steps=400_000, out="self_play.onnx")
torch.manual_seed(arguments.seed)
torch.set_num_threads(1)
actor, critic = AskScorer(), make_critic()
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=0.01)
batch = GameBatch(RULES, GAMES, arguments.seed, observation=ENCODING.name, reward="books")

for _ in range(arguments.steps // (GAMES * STEPS)):
    played, learned = [], []
    for _ in range(STEPS):
        movers = batch.movers
        observations, masks = map(torch.from_numpy, batch.observe())
        policy = Categorical(logits=actor(observations).masked_fill(masks == 0, -1e9))
        actions = policy.sample()
        rewards, terminated, truncated = batch.step(actions.numpy())
        played.append((movers, rewards, terminated, truncated))
        learned.append((policy.log_prob(actions), critic(observations).squeeze(1)))
    movers, rewards, ends, cut = map(np.stack, zip(*played, strict=True))
    log_probs, values = map(torch.stack, zip(*learned, strict=True))

    # The one line that differs from a single-agent loop: each seat's asks are its own trajectory.
    gains = torch.from_numpy(
        seat_advantages(movers, rewards, values.detach(), ends, truncated=cut, gae_lambda=0.7)
    )

    value_loss = (values - values.detach() - gains).square().mean()
    optimizer.zero_grad()
    (value_loss - (log_probs * (gains - gains.mean())).mean()).backward()
    optimizer.step()

save_and_score(actor, arguments)
