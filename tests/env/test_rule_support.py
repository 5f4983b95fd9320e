import numpy as np
import pytest

from gofish_agents import BOTS, best_response, evaluate, from_text, load, sample_hands, win_chances
from gofish_agents.neural.shipped import FOLDER
from gofish_env import Game, GoFishEnv, Refusal, Rules
from gofish_env.rule_support import RULES_V1
from playing import Spy

RNG = np.random.default_rng(0)
USES = {
    **{
        name: lambda view, name=name: load(name).act(view, RNG)
        for name in (*BOTS, "search", "master")
    },
    "text": lambda view: from_text(str).check_rules(view.rules),
    "description": lambda view: view.describe(),
    "sampler": lambda view: sample_hands(view, 1, RNG),
    "transfer": lambda view: load(FOLDER / "experts/classic_2p.onnx", transfer=True).act(view, RNG),
    "values": lambda view: win_chances(Game(view.rules, seed=0)),
    "solver": lambda view: best_response(Spy(), view.rules),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("is_new_field", [True, False])
def test_built_ins_refuse_a_rule_that_they_do_not_declare(monkeypatch, use, is_new_field):
    """As it was before `go_again`, or before its last value."""
    if is_new_field:
        monkeypatch.delitem(RULES_V1, "go_again")
    else:
        monkeypatch.setitem(RULES_V1, "go_again", ("hit_or_lucky", "hit"))
    view = Game(Rules(ranks=3, suits=2, hand_size=2, go_again="never"), deck=[0, 1, 2] * 2).view(0)
    with pytest.raises(Refusal, match="does not support the rule go_again=never"):
        USES[use](view)


def test_a_users_policy_is_seated_only_under_the_rules_that_it_declares():
    class Plain(Spy):
        supported_rules = {"players": (2, 4), "refill": range(1, 6)}  # noqa: RUF012

    for rules in Rules(), Rules(players=4, refill=5, max_asks=9):
        assert evaluate(Plain(), "random", rules, games=4).games == 4
    for name, value in {"players": 3, "refill": 0, "hand_size": 5, "ends": "empty_pond"}.items():
        with pytest.raises(Refusal, match=f"Plain does not support the rule {name}={value}"):
            GoFishEnv(Plain(), **{name: value})


def test_a_misspelt_declaration_is_refused():
    policy = Spy()
    policy.supported_rules = {"goagain": ("hit",)}
    with pytest.raises(Refusal, match='Did you mean "go_again"'):
        policy.check_rules(Rules())
