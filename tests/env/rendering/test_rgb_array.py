import gymnasium
import numpy as np
import pytest

from gofish_env import Game, Rules, gofish_v0
from gofish_env.rendering.frames import HEADER, RANK_COLOURS, ROW, draw_table
from tables import bot_record

ENV = "gofish_env:GoFish-v0"


@pytest.mark.parametrize(
    "rules",
    [
        Rules(hand_size=26),
        Rules(players=10),
        Rules(ranks=2, suits=2, hand_size=1),
        Rules(max_asks=2),
    ],
    ids=str,
)
def test_every_frame_of_a_game_has_one_size_that_codecs_take(rules):
    record = bot_record(rules)
    steps = sorted({0, len(record.actions) // 2, len(record.actions)})
    frames = [draw_table(Game.replay(rules, record.deck, record.actions[:n])) for n in steps]
    assert {(f.shape, f.dtype.name) for f in frames} == {
        ((80 + 80 * rules.players, 736, 3), "uint8")
    }
    assert len({frame.tobytes() for frame in frames}) == len(steps)


@pytest.mark.slow
def test_each_row_shows_the_ranks_that_its_seat_holds():
    game = Game(Rules(players=4), seed=0)
    frame = draw_table(game)
    for seat, hand in enumerate(game.hands):
        row = frame[HEADER + ROW * seat :][:ROW]
        colours = {f"#{r:02x}{g:02x}{b:02x}" for r, g, b in row.reshape(-1, 3).tolist()}
        assert [colour in colours for colour in RANK_COLOURS] == list(hand > 0)


def test_each_environment_renders_a_frame_of_its_own():
    aec = gofish_v0.env(render_mode="rgb_array")
    aec.reset(seed=0)
    aec.render()[:] = 0
    assert np.array_equal(aec.render(), draw_table(aec.game))
    vector = gymnasium.make_vec(ENV, 2, render_mode="rgb_array")
    vector.reset(seed=0)
    first, second = vector.render()
    assert first.shape == second.shape == (240, 736, 3)
    assert not np.array_equal(first, second)


def count_frames(folder):
    from moviepy import VideoFileClip

    (video,) = folder.glob("*.mp4")
    with VideoFileClip(video) as clip:
        assert clip.get_frame(0).std() > 10
        return round(clip.duration * clip.fps)


@pytest.mark.slow
def test_gymnasiums_recorder_films_an_episode(tmp_path):
    env = gymnasium.make(ENV, render_mode="rgb_array", ranks=4, hand_size=3)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "video"), lambda episode: True)
    _, info = env.reset(seed=0)
    steps, over = 0, False
    while not over:
        _, _, over, _, info = env.step(info["action_mask"].argmax())
        steps += 1
    env.close()
    assert count_frames(tmp_path / "video") == steps + 1


@pytest.mark.parametrize("native", [False, True], ids=["DummyVecEnv", "native"])
@pytest.mark.slow
def test_sb3s_recorder_films_a_vector_environment(tmp_path, native):
    from stable_baselines3.common.vec_env import DummyVecEnv, VecVideoRecorder

    from gofish_train import GoFishVecEnv

    if native:
        envs = GoFishVecEnv(2, opponents="easy", render_mode="rgb_array")
    else:
        envs = DummyVecEnv([lambda: gymnasium.make(ENV, render_mode="rgb_array")] * 2)
    envs = VecVideoRecorder(envs, str(tmp_path), lambda step: step == 0, video_length=10)
    envs.seed(0)
    envs.reset()
    for _ in range(3):
        envs.step(np.argmax(envs.env_method("action_masks"), axis=1))
    envs.close()
    assert count_frames(tmp_path) == 4
