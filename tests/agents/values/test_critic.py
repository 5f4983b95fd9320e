import pytest

from gofish_agents import analyse, evaluate


@pytest.mark.slow
def test_master_is_charged_little_for_its_patient_asks(tmp_path):
    """By `win_chances`, which expects careless play too, it would lose 0.6 points an ask."""
    evaluate("master", "hard", games=12, record=tmp_path / "games")
    (analysis,) = analyse(tmp_path / "games", "master", [], rated_games=12)
    assert analysis.players[0].figures["loss_per_ask"].value < 0.004
