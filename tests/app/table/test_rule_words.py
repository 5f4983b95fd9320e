import pytest

from gofish_agents import load
from gofish_app.table.policy_calls import require_playable
from gofish_app.table.rule_words import summarise, title
from gofish_env import Refusal, Rules
from gofish_env.rules import RULE_FIELDS
from onnx_models import save_most_held


def other_values(name):
    field, usual = RULE_FIELDS[name], getattr(Rules(), name)
    if field.kind is str:
        return [choice for choice in field.choices if choice != usual]
    if name == "refill":
        return [0, 2]
    return [not usual] if field.kind is bool else [usual - 1 if usual > 2 else usual + 1]


@pytest.mark.parametrize("name", RULE_FIELDS)
def test_every_rule_is_told_in_plain_words(name):
    for value in other_values(name):
        rules = Rules(**{name: value})
        assert title(rules) != title(Rules())
        assert name == "players" or summarise(rules) != summarise(Rules())
        assert not set("_=") & set(title(rules) + summarise(rules))


def test_a_policy_file_is_refused_in_plain_words(tmp_path):
    policy = load(save_most_held(tmp_path / "policy.onnx", Rules.preset("draw_five")))
    with pytest.raises(Refusal, match=r"Draw five, 2 players.*Classic, 2 players, bluffing"):
        require_playable(policy, Rules(must_hold=False))
