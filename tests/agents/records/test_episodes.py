import pickle

import gymnasium
import numpy as np
import pytest

from gofish_agents import Dataset, Record, to_arrays
from gofish_agents.records import datasets
from gofish_env import Game, Refusal


@pytest.mark.parametrize("max_asks", [15, 1000])
def test_episodes_are_those_of_the_gymnasium_environment(max_asks, monkeypatch):
    monkeypatch.setattr(datasets, "_GAMES_AT_ONCE", 2)
    settings = {"observation": "since_last", "reward": "books"}
    env = gymnasium.make("gofish_env:GoFish-v0", players=3, max_asks=max_asks, **settings)
    records, played = [], []
    for seed in range(5):
        (observation, info), steps, flags = env.reset(seed=seed), [], ()
        seen, masks = [observation], [info["action_mask"]]
        while not any(flags):
            observation, reward, *flags, info = env.step(action := masks[-1].argmax())
            seen.append(observation)
            masks.append(info["action_mask"])
            steps.append((action, reward, *flags))
        names = ["me" if seat == info["seat"] else "bot" for seat in range(3)]
        records.append(Record.from_game(env.unwrapped._seat_batch.batch.game(0), names))
        played.append((seen, masks, *zip(*steps, strict=True), seed, info["seat"]))
    data = pickle.loads(pickle.dumps(to_arrays(records, player="me", **settings)))
    for episode, wanted in zip(data.episodes(), played, strict=True):
        np.testing.assert_equal(tuple(episode), tuple(map(np.array, wanted)))
    everyone = list(to_arrays(records, **settings).episodes())
    assert [(each.game, each.seat) for each in everyone] == list(np.ndindex(5, 3))


def test_seat_without_an_ask_has_no_episode_and_a_rebuilt_dataset_refuses():
    data = to_arrays([Record.from_game(Game(seed=0), ["a", "b"])])
    assert list(data.episodes()) == []
    with pytest.raises(Refusal, match="last observations"):
        list(Dataset(*data).episodes())
