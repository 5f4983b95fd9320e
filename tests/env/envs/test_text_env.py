import copy
import json
import re

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gofish_agents import Record, evaluate, from_text, load, read_records, to_chats
from gofish_env import Game, IllegalAction, Refusal, Rules
from gofish_env.text import description
from playing import HOUSE_TABLES

ID, SMALL = "gofish_env:GoFishText-v0", Rules(players=3, ranks=5, hand_size=3)


def legal_reply(env, place=0):
    view = env.unwrapped.views()[0]
    return view.format_ask(view.legal_actions()[place % len(view.legal_actions())])


def finish(env, reply):
    """The return, if `reply` is followed by first legal asks."""
    earned = 0
    while True:
        _, reward, terminated, truncated, _ = env.step(reply)
        earned += reward
        if terminated or truncated:
            return earned
        reply = legal_reply(env)


@pytest.mark.parametrize("settings", [{}, {"chat": True, "on_illegal": "random", "players": 4}])
def test_passes_gymnasiums_checker(settings):
    check_env(gymnasium.make(ID, **settings).unwrapped)


def test_plays_the_games_of_the_usual_environment():
    text, plain = (gymnasium.make(each, players=3, reward="books") for each in (ID, "GoFish-v0"))
    for seed in (0, None):
        (prompt, _), (_, info), over = text.reset(seed=seed), plain.reset(seed=seed), False
        while not over:
            view, action = plain.unwrapped.views()[0], info["action_mask"].argmax()
            assert prompt == view.prompt()
            assert "can work out" not in prompt
            prompt, *outcome, _ = text.step(f"Let me think.\n{view.format_ask(action)}")
            _, *wanted, info = plain.step(action)
            assert outcome == wanted
            over = outcome[1]
        assert prompt.endswith("The game is over.")


def test_chat_tells_each_ask_once_and_is_what_to_chats_gives():
    env = gymnasium.make(ID, players=3, chat=True, memory=True)
    (prompt, info), said, over = env.reset(seed=0), [], False
    while not over:
        said += [prompt, reply := legal_reply(env, len(said))]
        prompt, _, over, _, info = env.step(reply)
    asks = re.compile(r"^\d+\. .*", re.MULTILINE)
    whole = env.unwrapped.views()[0].describe()
    assert asks.findall("\n".join([*said, prompt])) == asks.findall(whole)
    assert sum("You are playing" in each for each in said) == 1
    names = ["me" if seat == info["seat"] else "bot" for seat in range(3)]
    record = Record.from_game(env.unwrapped._seat_batch.batch.game(0), names)
    (chat,) = to_chats([record], "me", chat=True, memory=True)
    assert [message["content"] for message in chat["messages"]] == said


@pytest.mark.parametrize("reward", ["win", "books"])
@pytest.mark.parametrize("on_illegal", ["lose", "random"])
def test_bad_reply_never_earns_more_than_any_legal_one(reward, on_illegal):
    env = gymnasium.make(ID, rules=SMALL, reward=reward, on_illegal=on_illegal, opponents="random")
    for seed in range(4):
        (_, info), over = env.reset(seed=seed), False
        while not over:
            legal = [legal_reply(env, place) for place in range(sum(info["action_mask"]))]
            for measure in (finish, lambda branch, reply: branch.step(reply)[1]):
                least = min(measure(copy.deepcopy(env), reply) for reply in legal)
                assert measure(copy.deepcopy(env), "Pass.") <= least + 1e-6
            _, _, over, _, info = env.step(legal[-1])


def test_bad_replies_are_counted_by_kind():
    env = gymnasium.make(ID, on_illegal="random", penalty=0)
    env.reset(seed=0)
    for reply in ("", "\U0001f41f" * 200_000):
        assert env.step(reply)[1] == 0
    lacked = ["A", *map(str, range(2, 11)), "J", "Q", "K"][env.unwrapped.views().hand[0].argmin()]
    info = env.step(f"Ask: {lacked}")[-1]
    assert (info["unreadable"], info["illegal"]) == (2, 1)
    assert "holds none" in info["reason"]
    assert "reason" not in env.step(legal_reply(env))[-1]
    assert env.reset()[1]["unreadable"] == 0


def test_bad_reply_loses_by_default_even_where_every_ask_is_legal():
    env = gymnasium.make(ID, must_hold=False)
    assert all(env.reset(seed=0)[1]["action_mask"])
    _, reward, terminated, _, info = env.step("Hm.")
    assert (reward, terminated, info["win_share"], info["unreadable"]) == (-1, True, 0, 1)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step("Ask: A")


def test_raising_changes_nothing_and_copies_branch():
    env = gymnasium.make(ID, on_illegal="raise", opponents="master", chat=True)
    env.reset(seed=0)
    same, other = copy.deepcopy(env), copy.deepcopy(env)
    for reply in ("Hm.", 3):
        with pytest.raises(IllegalAction):
            env.step(reply)
    prompt = other.step(legal_reply(other, 1))[0]
    assert env.step(legal_reply(env))[0] == same.step(legal_reply(same))[0] != prompt


@pytest.mark.parametrize("settings", [{"observation": "hand"}, {"penalty": -1}, {"memory": "no"}])
def test_bad_setting_is_refused(settings):
    with pytest.raises(Refusal, match=next(iter(settings))):
        gymnasium.make(ID, **settings)


def test_own_reward_needs_its_own_penalty():
    with pytest.raises(Refusal, match="give a penalty"):
        gymnasium.make(ID, on_illegal="random", reward=lambda step: 100 * step.book_reward)


@pytest.mark.parametrize("options", [{}, {"copy": False}, {"shared_memory": False}])
def test_workers_give_the_prompts_of_one_process(options):
    def prompts(mode, **options):
        envs = gymnasium.make_vec(ID, 2, mode, options, rules=SMALL, on_illegal="random", chat=True)
        said = [tuple(envs.reset(seed=0)[0])]
        said += [tuple(envs.step(("Hm.", "Ask: A from seat 1"))[0]) for _ in range(12)]
        envs.close()
        return said

    assert prompts("async", **options) == prompts("sync")


def test_info_fits_in_json():
    env = gymnasium.make(ID, privileged=True)
    for info in (env.reset(seed=0)[1], env.step("Hm.")[-1]):
        assert json.loads(json.dumps(info)) == info


def test_chat_puts_each_ask_into_words_once(monkeypatch):
    told, sentences = [], description._sentences
    monkeypatch.setattr(
        description,
        "_sentences",
        lambda kind, run, view: told.extend(run) or sentences(kind, run, view),
    )
    env = gymnasium.make(ID, players=3, chat=True)
    env.reset(seed=0)
    finish(env, legal_reply(env))
    assert len(told) == len(env.unwrapped.views()[0].log)


def test_longest_prompt_fits_the_space():
    env = gymnasium.make(
        ID, players=10, must_hold=False, go_again="never", opponents="random", memory=True
    )
    prompt, over = env.reset(seed=0)[0], False
    while not over:
        prompt, _, *ended, _ = env.step(legal_reply(env))
        over = any(ended)
    assert prompt in env.observation_space


@pytest.mark.parametrize("rules", [Rules(), Rules(players=10), *HOUSE_TABLES], ids=str)
def test_every_legal_ask_reads_back(rules):
    game, rng, hard = Game(rules, seed=0), np.random.default_rng(0), load("hard")
    while not game.over and game.asks < 120:
        view = game.view(game.mover)
        for action in rng.choice(view.legal_actions(), 2):
            assert view.parse_ask(view.format_ask(action)) == action
        game.step(hard.act(view, rng))


def test_chats_hold_a_players_own_prompts_and_asks(tmp_path):
    heard = []

    def reply(prompt):
        heard.append(prompt)
        return ""

    evaluate(from_text(reply, 1, retries=0), "hard", SMALL, games=3, record=tmp_path / "games")
    records = read_records(tmp_path / "games")
    chats = to_chats(records, "reply")
    assert sorted(each["messages"][0]["content"] for each in chats) == sorted(heard)
    answers = iter(each["messages"][1]["content"] for each in to_chats(records))
    for record in records:
        game = Game(SMALL, deck=record.deck)
        while not game.over:
            game.step(game.view(game.mover).parse_ask(next(answers)))
        assert tuple(game.actions) == record.actions
    with pytest.raises(Refusal, match='no player is named "master"'):
        to_chats(records, "master")
