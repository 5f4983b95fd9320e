"""Record `hard`, teach a small network to copy its asks, and score the copy. Needs torch."""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import nn

import gofish_agents
from gofish_agents import read_records, to_arrays
from gofish_env import Encoding, Rules

RULES = Rules(players=2)
ENCODING = Encoding(RULES, "belief")


class RankScorer(nn.Module):
    """One small network rates each rank from that rank's own features."""

    FIELDS = ("hand", "known", "could", "chance")

    def __init__(self) -> None:
        super().__init__()
        self.rate = nn.Sequential(nn.LazyLinear(32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        fields = ENCODING.decode(observations)
        rows = [fields[name].reshape(len(observations), -1, RULES.ranks) for name in self.FIELDS]
        return self.rate(torch.cat(rows, dim=1).transpose(1, 2)).squeeze(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=4000, help="games to record")
    parser.add_argument("--updates", type=int, default=3000)
    parser.add_argument("--eval-games", type=int, default=20_000)
    flags = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hard.jsonl")
        gofish_agents.evaluate("hard", "medium", RULES, flags.games, seed=1, record=path)
        data = to_arrays(read_records(path), ENCODING.name, player="hard")
    observations, actions = torch.from_numpy(data.observations), torch.from_numpy(data.actions)
    illegal = torch.from_numpy(data.masks == 0)

    network = RankScorer()
    network(observations[:1])  # sizes the lazy layer
    optimizer = torch.optim.Adam(network.parameters(), lr=0.03)
    for rows in torch.randint(len(actions), (flags.updates, 256)):
        logits = network(observations[rows]).masked_fill(illegal[rows], -torch.inf)
        optimizer.zero_grad()
        nn.functional.cross_entropy(logits, actions[rows]).backward()
        optimizer.step()

    @torch.no_grad()
    def clone(observations, masks):
        logits = network(torch.from_numpy(observations))
        return logits.masked_fill(torch.from_numpy(masks == 0), -torch.inf).argmax(dim=1).numpy()

    print(f"Learned from {len(actions):,} asks.")
    policy = gofish_agents.from_function(clone, ENCODING.name)
    for against in ("medium", "hard"):
        print(gofish_agents.evaluate(policy, against, RULES, flags.eval_games, seed=2))


if __name__ == "__main__":
    main()
