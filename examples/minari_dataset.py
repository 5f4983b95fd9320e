"""Games of `master` as a Minari dataset: python examples/minari_dataset.py [GAMES]

It needs `pip install "minari[hdf5]"`. Minari keeps the dataset under MINARI_DATASETS_PATH.
"""

import sys

import gymnasium
import minari
from minari.data_collector import EpisodeBuffer

from gofish_agents import evaluate, read_records, to_arrays

games = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
evaluate("master-v1", "hard", games=games, record="master.jsonl")
data = to_arrays(read_records("master.jsonl"), "memory", reward="win", player="master-v1")
buffers = [
    EpisodeBuffer(
        observations=episode.observations,
        actions=episode.actions,
        rewards=episode.rewards,
        terminations=episode.terminated,
        truncations=episode.truncated,
        infos={"action_mask": episode.masks},
    )
    for episode in data.episodes()
]
env = gymnasium.make("gofish_env:GoFish-v0", opponents="hard", observation="memory", reward="win")
dataset = minari.create_dataset_from_buffers(
    "gofish/master-v0", buffers, env, algorithm_name="master-v1", description="Against hard."
)
print(f"{dataset.id} has {dataset.total_episodes:,} episodes of {dataset.total_steps:,} asks.")
