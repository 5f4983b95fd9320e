"""Where two sources of one setting meet, it holds or is refused."""

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec

from gofish_app.rule_flags import rules_from_flags
from gofish_env import TASKS, Refusal, Rules, gofish_v0
from playing import Spy

BLUFFING = Rules(players=4, must_hold=False)


@pytest.mark.parametrize("task", TASKS)
def test_rules_replace_those_of_a_tasks_id(task):
    for rules in (BLUFFING, Rules()):
        env = gymnasium.make(task, rules=rules, opponents="easy")
        again = gymnasium.make(EnvSpec.from_json(env.spec.to_json()))
        envs = gymnasium.make_vec(task, 2, rules=rules, opponents="easy")
        assert env.unwrapped.rules == again.unwrapped.rules == envs.rules == rules
    assert gymnasium.make(task, rules=None).unwrapped.rules == TASKS[task].rules


@pytest.mark.parametrize(
    ("settings", "rules"),
    [
        ({"players": 4}, BLUFFING),
        ({"preset": "five_card"}, Rules(players=3, hand_size=5, must_hold=False)),
        ({"rules": Rules(), "players": 3, "ranks": 9}, Rules(players=3, ranks=9)),
        ({"rules": Rules(), "players": 4, "hand_size": 7}, Rules(players=4, hand_size=7)),
    ],
)
def test_keywords_change_the_rules_of_a_tasks_id(settings, rules):
    assert gymnasium.make("GoFishAdapt-v0", **settings).unwrapped.rules == rules


def test_setting_that_would_be_unclear_or_do_nothing_is_refused(gofish):
    with pytest.raises(Refusal, match="give hand_size too"):
        gofish_v0.env(rules=BLUFFING, players=2)
    with pytest.raises(Refusal, match="max_cycles or max_asks"):
        gofish_v0.parallel_env(rules=Rules(max_asks=50), max_cycles=9)
    with pytest.raises(Refusal, match="penalty is paid only"):
        gymnasium.make("GoFishText-v0", penalty=1)
    with pytest.raises(Refusal, match="seat must be"):
        Rules().target_and_rank(2, 0)
    bluffer = Spy()
    bluffer.rules = BLUFFING
    with pytest.raises(Refusal, match="whether must_hold stays"):
        rules_from_flags([bluffer], preset="draw_five")
    assert "twice" in gofish("tournament", "easy", "hard", *["--limit", "easy=2"] * 2).err


@pytest.mark.parametrize(
    ("own", "flags", "rules"),
    [
        (BLUFFING, {"players": 3}, Rules(players=3, must_hold=False)),
        (Rules(ranks=9, hand_size=3), {"players": 5}, Rules(5, ranks=9, hand_size=3)),
        (Rules.preset("draw_five"), {"players": 4}, Rules.preset("draw_five", players=4)),
        (BLUFFING, {"preset": "classic", "must_hold": True}, Rules(players=4)),
        (None, {"preset": "five_card", "players": 3}, Rules(players=3, hand_size=5)),
    ],
)
def test_flag_changes_only_its_own_rule_of_a_policy(own, flags, rules):
    policy = Spy()
    policy.rules = own
    assert rules_from_flags([policy], **flags) == rules
