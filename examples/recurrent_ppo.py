"""PPO with a masked GRU, in one file in the style of CleanRL. Needs torch and onnxscript.

The agent sees only the asks since its own last one, so all that it knows of earlier ones it has
had to remember. It is saved as a policy file with a state, and that file is scored.
"""

import argparse
from pathlib import Path

import gymnasium
import torch
from torch import nn
from torch.distributions import Categorical

import gofish_agents
from gofish_env import Encoding, Rules

RULES = Rules(players=3)
OBSERVATION = {"observation": "since_last", "history_length": 12}
ENCODING = Encoding(RULES, OBSERVATION["observation"], OBSERVATION["history_length"])
GAMES, STEPS, GAMES_PER_MINIBATCH, WIDTH = 256, 16, 32, 32
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.01, 0.7, 0.2, 0.01, 1.0
REWARD_SCALE = RULES.ranks**-0.5  # a game of books is then worth about as much as a win


def rank_features(observations):
    """[game, rank, feature]: what has happened to each rank since the agent's last ask."""
    seen = ENCODING.decode(observations)
    hit = (seen["ask_passed"] > 0).float().unsqueeze(2)
    asker, target = seen["ask_seat"], seen["ask_target"]
    parts = [asker * hit, asker * (1 - hit), target * hit, target * (1 - hit)]
    by_rank = seen["ask_rank"].transpose(1, 2) @ torch.cat(parts, dim=2)
    draws = (asker * seen["ask_draw"][:, :, :1]).sum(dim=1)
    table = torch.cat([draws, 4 * seen["hand_sizes"], seen["pond_size"]], dim=1)
    own = [2 * seen["hand"].unsqueeze(2), seen["books"].transpose(1, 2)]
    return torch.cat([by_rank, *own, table.unsqueeze(1).expand(-1, RULES.ranks, -1)], dim=2)


class Agent(nn.Module):
    """One small GRU follows every rank, so that each ask teaches it about all thirteen."""

    def __init__(self):
        super().__init__()
        self.gru = nn.GRUCell(rank_features(torch.zeros(1, ENCODING.size)).shape[2], WIDTH)
        self.actor, self.critic = nn.Linear(WIDTH, RULES.players - 1), nn.Linear(WIDTH, 1)
        nn.init.zeros_(self.critic.weight)

    def forward(self, observations, state):
        """Logits and the next state, [game, rank, WIDTH], as a policy file wants them."""
        state = self.gru(rank_features(observations).flatten(0, 1), state.flatten(0, 1))
        state = state.reshape(-1, RULES.ranks, WIDTH)
        return 3 * self.actor(state).transpose(1, 2).flatten(1), state

    def step(self, observations, masks, fresh, state):
        logits, state = self(observations, state * (1 - fresh).view(-1, 1, 1))
        policy = Categorical(logits=logits.masked_fill(masks == 0, -1e9), validate_args=False)
        return policy, self.critic(state).mean(dim=(1, 2)), state


def train(steps, seed):
    torch.manual_seed(seed)
    agent = Agent()
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5)
    settings = {"rules": RULES, "reward": "books", "opponents": ["medium", "hard"], **OBSERVATION}
    envs = gymnasium.make_vec("GoFish-v0", GAMES, autoreset_mode="SameStep", **settings)
    observations, info = envs.reset(seed=seed)
    seen = torch.tensor(observations), torch.tensor(info["action_mask"]), torch.ones(GAMES)
    state = torch.zeros(GAMES, RULES.ranks, WIDTH)
    updates = -(-steps // (GAMES * STEPS))
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)

        first_state, rollout = state, []
        with torch.no_grad():
            for _ in range(STEPS):
                policy, value, state = agent.step(*seen, state)
                action = policy.sample()
                observations, reward, terminated, truncated, info = envs.step(action.numpy())
                reward, done = torch.tensor(reward), torch.tensor(terminated | truncated).float()
                rollout.append((*seen, action, policy.log_prob(action), value, reward, done))
                seen = torch.tensor(observations), torch.tensor(info["action_mask"]), done
            ahead = agent.step(*seen, state)[1]
        *inputs, actions, old_log_probs, values, rewards, dones = map(
            torch.stack, zip(*rollout, strict=True)
        )

        advantages = torch.zeros_like(values)
        for t in reversed(range(STEPS)):
            advantages[t] = REWARD_SCALE * rewards[t] + (1 - dones[t]) * ahead - values[t]
            ahead = values[t] + GAE_LAMBDA * advantages[t]

        # A minibatch is whole sequences, so that gradients flow back through the state.
        for games in torch.randperm(GAMES).split(GAMES_PER_MINIBATCH):
            memory, outputs = first_state[games], []
            for t in range(STEPS):
                policy, value, memory = agent.step(*(each[t, games] for each in inputs), memory)
                outputs.append((policy.log_prob(actions[t, games]), policy.entropy(), value))
            log_probs, entropy, new_values = map(torch.stack, zip(*outputs, strict=True))
            gain = advantages[:, games]
            value_loss = (new_values - values[:, games] - gain).square().mean()
            gain = (gain - gain.mean()) / (gain.std() + 1e-8)
            ratio = (log_probs - old_log_probs[:, games]).exp()
            clipped = torch.min(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain).mean()
            optimizer.zero_grad()
            (VALUE_WEIGHT * value_loss - clipped - ENTROPY * entropy.mean()).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimizer.step()
    return agent


def save(agent, path):
    example = torch.zeros(2, ENCODING.size), torch.zeros(2, RULES.ranks, WIDTH)
    shapes = [{0: torch.export.Dim.DYNAMIC}] * 2  # any size of batch
    exported = torch.onnx.export(agent.eval(), example, dynamic_shapes=shapes, verbose=False)
    gofish_agents.save_onnx(exported.model_proto, path, rules=RULES, **OBSERVATION)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2**20, help="asks to train on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=6_000, help="games in each final score")
    parser.add_argument("--out", type=Path, default="gru.onnx", help="the policy file to write")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    save(train(flags.steps, flags.seed), flags.out)
    for against in ("medium", "hard"):
        print(gofish_agents.evaluate(flags.out, against, games=flags.games, seed=2026))
