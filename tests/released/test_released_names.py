"""The names and flags that the user docs of 0.1.0 show."""

import pkgutil

import pytest
import typer

from gofish_app.cli import app

NAMES = {
    "gofish_env": """
        Encoding Event Game GameBatch IllegalAction Outcome Policy Rules View Views gofish_v0
        sample_actions RecurrentPolicy seat_advantages Step
    """,
    "gofish_env.Encoding": "decode encode space",
    "gofish_env.Event": "kind passed rank seat target",
    "gofish_env.Game": """
        actions asks book_owners books copy deck hands last_outcome legal_actions log mover over
        pond_size replay rules step terminated truncated view win_shares winners
    """,
    "gofish_env.GameBatch": """
        asks books decks encoding game hands keep_log last_asks movers observe over pond_sizes reset
        rules step truncated views win_shares
    """,
    "gofish_env.Outcome": "books drew hit lucky refills",
    "gofish_env.Policy": "act act_batch check_rules name needs_log probabilities",
    "gofish_env.Rules": "action num_actions preset target_and_rank",
    "gofish_env.View": """
        action_mask ask_age asks book_owners books could hand hand_sizes known legal_actions log
        mover over pond_size seat
    """,
    "gofish_env.Views": """
        action_mask ask_age asks book_owners books could hand hand_sizes known mover pond_size seat
        stack
    """,
    "gofish_env.gofish_v0": "env parallel_env",
    "gofish_agents": """
        Policy Record Result SearchPolicy best_response compare evaluate from_function games_needed
        iter_records load play_tournament read_records sample_game sample_hands save_onnx
        save_tournament to_arrays write_records action_values analyse from_text
    """,
    "gofish_agents.Record": "from_game from_json replay",
    "gofish_agents.Result": "par",
    "gofish_agents.openspiel": "NAME from_openspiel load_game to_openspiel",
    "gofish_train": """
        GoFishVecEnv Run SharedPolicy TrainConfig load_config save_policy to_policy train
        train_responder
    """,
    "gofish_train.TrainConfig": "encoding rules",
    "gofish_train.sweep": "run_sweep",
}
FLAGS = {
    "train": """
        --after-miss --ends --hand-size --observation --opponents --out --players --preset --ranks
        --refill --refill-at-once --resume --seed --set --steps --suits --trust
    """,
    "eval": """
        --adjust --after-miss --against --ends --games --hand-size --json --observation --play
        --players --preset --ranks --record --refill --refill-at-once --resume --seed --suits
        --table --trust --workers
    """,
    "play": """
        --after-miss --coach --ends --hand-size --host --no-browser --players --port --preset
        --ranks --refill --refill-at-once --seed --suits --terminal --trust
    """,
    "replay": "--ask --coach --game --host --no-browser --player --port --seat --terminal --trust",
    "analyse": "--adjust --beside --json --picture --player --rated-games --workers",
    "tournament": """
        --adjust --after-miss --against --ends --games --hand-size --json --limit --out --players
        --precision --preset --ranks --refill --refill-at-once --seed --suits --trust --workers
    """,
    "exploit": """
        --after-miss --ends --games --hand-size --json --play --players --preset --ranks --refill
        --refill-at-once --seed --start --steps --suits --trust
    """,
    "sweep": """
        --after-miss --ends --first-seed --hand-size --json --out --players --preset --ranks --ray
        --refill --refill-at-once --seeds --set --steps --suits --trust --workers
    """,
    "export": """
        --after-miss --ends --hand-size --normalize --observation --play --players --preset --ranks
        --refill --refill-at-once --suits
    """,
}


@pytest.mark.parametrize("owner", NAMES)
def test_documented_names_stay(owner):
    assert set(NAMES[owner].split()) <= set(dir(pkgutil.resolve_name(owner)))


@pytest.mark.parametrize("verb", FLAGS)
def test_documented_flags_stay(verb):
    options = typer.main.get_command(app).commands[verb].params
    assert set(FLAGS[verb].split()) <= {flag for option in options for flag in option.opts}
