import json
from typing import Any

import pytest
import typer
from typer.testing import CliRunner

from gofish_app.cli import app
from gofish_app.commands import options
from gofish_env import Rules
from gofish_env.rules import RULE_FIELDS, RuleField


@pytest.mark.parametrize("text", ["2500000", "2.5e6", "25E+5", "2_500_000", " 2,500,000"])
def test_count_may_be_written_as_people_write_large_numbers(text):
    assert options.parse_count(text) == 2_500_000


@pytest.mark.parametrize("text", ["", "many", "20.000", "1,5", "1.25e1", "1e-3", "1e999", "inf"])
def test_count_refuses_fractions_and_what_could_be_misread(text):
    with pytest.raises(typer.BadParameter, match="not a whole number"):
        options.parse_count(text)


@pytest.mark.parametrize("verb", ["eval", "exploit", "tournament"])
def test_verb_has_a_flag_for_every_rule(verb):
    names = {option.name for option in typer.main.get_command(app).commands[verb].params}
    assert {"preset", *RULE_FIELDS} <= names


def test_flags_change_the_presets_rules(gofish):
    flags = "--preset draw_five --refill 2 --no-refill-at-once --after-miss next --max-asks 1e2"
    printed = json.loads(gofish("eval", "easy", *flags.split(), "--games", "1e1", "--json").out)
    assert Rules(**printed["rules"]) == Rules(refill=2, max_asks=100)
    assert printed["results"][0]["games"] == 10


def test_new_rule_gets_a_flag_and_a_command_may_declare_its_own(monkeypatch):
    monkeypatch.setitem(RULE_FIELDS, "wild_twos", RuleField(bool, "Twos match any rank"))
    verb, calls = typer.Typer(), []

    @verb.command()
    @options.with_flag_groups
    def command(*, rule_flags: dict[str, Any], players: int = 3):
        calls.append((rule_flags, players))

    for arguments in ("", "--no-wild-twos --players 4 --ranks 5"):
        CliRunner().invoke(verb, arguments)
    assert calls == [({}, 3), ({"ranks": 5, "wild_twos": False}, 4)]
