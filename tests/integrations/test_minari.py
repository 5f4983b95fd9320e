import minari
import numpy as np


def test_episodes_come_back_from_minari_with_their_masks(run_example, user_folder, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(user_folder))
    assert "20 episodes" in run_example("minari_dataset.py", "20")
    dataset = minari.load_dataset("gofish/master-v0")
    env = dataset.recover_environment()
    for episode in dataset.iterate_episodes():
        masks = episode.infos["action_mask"]
        assert len(masks) == len(episode.observations) == len(episode.actions) + 1
        assert masks[np.arange(len(episode.actions)), episode.actions].all()
        assert env.unwrapped.encoding.decode(episode.observations)["books"][-1].sum() == 13
        assert episode.terminations[-1]
        assert abs(episode.rewards.sum()) == 1
