import pytest

from gofish_agents import Record, analyse, evaluate, read_records
from gofish_app.table import record_index
from gofish_app.table.record_index import RecordIndex
from gofish_env import Refusal, Rules
from tables import bot_record

SMALL = Rules(players=3, ranks=4, hand_size=2)


def outcome_for(player, record):
    winners = [record.players[seat] for seat in record.replay().winners]
    return "lost" if player not in winners else "won" if len(winners) == 1 else "tied"


def test_games_are_found_by_player_and_outcome_a_page_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(record_index, "GAMES_PER_PAGE", 2)
    monkeypatch.setattr(record_index, "_GAMES_AT_ONCE", 50)
    evaluate("hard", ["easy", "tips"], SMALL, 120, record=tmp_path / "games.jsonl.gz")
    records, index = (
        read_records(tmp_path / "games.jsonl.gz"),
        RecordIndex(tmp_path / "games.jsonl.gz"),
    )
    assert [index[number + 1] for number in range(len(index))] == records
    while index.look(None, None, 1)["listed"] < 120:
        pass
    for outcome in ("won", "tied", "lost"):
        wanted = [
            n for n, record in enumerate(records, 1) if outcome_for("easy", record) == outcome
        ]
        page = index.look("easy", outcome, wanted[3])
        assert [entry.number for entry in page["entries"]] == wanted[2:4]
        assert (page["matches"], page["skipped"]) == (len(wanted), 2)
        assert (page["earlier"], page["later"]) == (wanted[1], wanted[4])
        assert (page["previous"].number, page["next"].number) == (wanted[2], wanted[4])
        entry, record = page["entries"][1], records[wanted[3] - 1]
        assert record.players[entry.seat] == "easy"
        assert (entry.names, entry.books) == (list(record.players), record.replay().books.tolist())
    assert index.look("nobody", None, 1)["matches"] == 0


def test_two_players_of_one_name_are_told_apart_as_in_an_analysis(tmp_path):
    lines = []
    for bot, games in [("hard", 3), ("tips", 6)]:
        evaluate(bot, "easy", SMALL, games, record=(part := tmp_path / f"{bot}.jsonl"))
        lines.append(part.read_text().replace(f'"{bot}"', '"mine"'))
    (path := tmp_path / "joined.jsonl").write_text("".join(lines))
    analysed = {each.player: each.games for each in analyse(path, rated_games=0)[0].players}
    listed = {name: RecordIndex(path).look(name, None, 1)["matches"] for name in analysed}
    assert listed == analysed == {"easy": 9, "mine": 3, "mine #2": 6}


def test_a_damaged_or_unfinished_game_hides_no_other(tmp_path):
    record, path = bot_record(SMALL), tmp_path / "games.jsonl"
    begun = Record(SMALL, record.deck, record.actions[:1], record.players)
    path.write_text(f"{record.to_json()}\n\n{{}}\n{begun.to_json()}\n")
    index = RecordIndex(path)
    assert index[3] == begun
    assert [len(entry.names) for entry in index.look(None, None, 1)["entries"]] == [3, 0, 3]
    assert [entry.number for entry in index.look(None, "unfinished", 1)["entries"]] == [3]
    assert (
        index.look(None, None, 1)["next"].number,
        index.look(None, None, 3)["previous"].number,
    ) == (
        3,
        1,
    )
    with pytest.raises(Refusal, match="line 3"):
        index[2]
    with pytest.raises(Refusal, match="holds 3 games, so it has no game 4"):
        index[4]


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(record_index, "MAX_GAMES", 2)
    (tmp_path / "games.jsonl").write_text("{}\n" * 3)
    with pytest.raises(Refusal, match="up to 2 games"):
        RecordIndex(tmp_path / "games.jsonl")
