import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from gofish_agents import evaluate
from gofish_agents.records import Record, iter_records, read_records, write_records
from gofish_agents.records.datasets import to_arrays
from gofish_agents.records.storage import MAX_LINE_BYTES
from gofish_env import Game, Refusal, Rules
from playing import TABLES, finished_game

VERSION_1 = Path(__file__).parent / "data" / "records_v1.jsonl"
SMALL = Rules(players=3, ranks=5, suits=2, hand_size=2)


def record_of(rules, seed):
    return Record.from_game(finished_game(rules, seed), [f"p{n}" for n in range(rules.players)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def test_version_1_file_always_opens():
    records = read_records(VERSION_1)
    assert [(r.players, r.replay().books.tolist(), r.replay().truncated) for r in records] == [
        (("random", "random"), [7, 6], False),
        (("north", "east", "west"), [4, 0, 2], False),
        (("random", "random", "random", "random"), [3, 3, 1, 2], True),
    ]
    for record, line in zip(records, VERSION_1.read_text().splitlines(), strict=True):
        assert json.loads(record.to_json()) == json.loads(line) | {"rules": vars(record.rules)}


def test_records_come_back_from_a_file_and_replay_exactly(path):
    write_records(path, (record_of(rules, 0) for rules in TABLES))
    replayed = [record.replay().log for record in read_records(path)]
    assert replayed == [finished_game(rules, 0).log for rules in TABLES]


def test_any_name_stays_on_one_line(path):
    record = Record.from_game(Game(seed=0), ['Zoë "the\nshark"', "\u2028\udcff"])
    write_records(path, [record])
    assert len(path.read_text().splitlines()) == 1
    assert read_records(path) == [record]


@pytest.mark.parametrize("end", ["\r\n \r\n", "\r"])
def test_file_saved_by_another_editor_reads_the_same_and_keeps_its_keys(path, end):
    lines = [json.loads(line) | {"note": "é"} for line in VERSION_1.read_text().splitlines()]
    text = end.join(json.dumps(line, ensure_ascii=False, sort_keys=True) for line in lines)
    path.write_bytes(text.encode("utf-8-sig"))
    assert read_records(path) == read_records(VERSION_1)
    write_records(path, read_records(path))
    assert read_records(path)[0].extra == {"note": "é"}


def changed(**fields):
    return json.dumps(json.loads(record_of(SMALL, 0).to_json()) | fields).encode()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (lambda: changed()[:-5], "one JSON object"),
        (lambda: changed()[:30], "one JSON object"),
        (lambda: b"{", "one JSON object on one line"),
        (lambda: changed() + b",", "one JSON object on one line.*column"),
        (lambda: changed().replace(b"p0", "Zoë".encode("cp1252")), "in UTF-8"),
        (lambda: b"{}", '"format_version" is missing'),
        (lambda: changed(actions=[1, 2.5]), "actions must be a list of whole .* holds 2.5"),
        (lambda: b"\xff\x01\xfe", "one JSON object on one line"),
        (lambda: b"[" * 100_000, "one JSON object on one line"),
        (lambda: b"[1, 2]", '"format_version"'),
        (lambda: b" " * MAX_LINE_BYTES, "shorter than 8 MiB"),
        (lambda: changed(format_version=2, rules=None), "version 2, .* upgrade"),
        (lambda: changed(format_version="1"), "format_version must be"),
        (lambda: changed(rules="classic"), "rules must be an object .* not 'classic'"),
        (
            lambda: changed(rules=vars(SMALL) | {"jokers": 2}),
            'no field named "jokers". A newer release',
        ),
        (lambda: changed(rules=vars(SMALL) | {"players": 1}), "players must be"),
        (lambda: changed(arena={"version": "1", "fingerprints": ["a"]}), "arena must be"),
        (lambda: changed(deck=None), "deck must be a list"),
        (lambda: changed(deck=[0] * 10), "holds 10 of rank 0"),
        (lambda: changed(actions=[99]), "at ask 1, an action must be"),
        (lambda: changed(actions=[*record_of(SMALL, 0).actions, 0]), "the game is over"),
        (lambda: changed(players=["a", "b"]), "players must be 3 names"),
        (lambda: changed(players=[1, 2, 3]), "players must be a list of names, but holds 1"),
    ],
)
def test_bad_line_is_reported_with_its_number(path, line, message):
    path.write_bytes(b"\n".join([changed(), b"", line(), changed()]))
    with pytest.raises(ValueError, match=f"games.jsonl, line 3: .*{message}"):
        read_records(path)


def test_start_passes_over_records_unread_and_keeps_the_line_numbers(path):
    path.write_bytes(b"\n".join([b"never parsed", b"", changed(actions=[99]), changed(), b"{}"]))
    records = iter_records(path, start=2)
    assert next(records) == record_of(SMALL, 0)
    with pytest.raises(Refusal, match="line 5"):
        next(records)
    assert list(iter_records(path, start=4)) == []
    with pytest.raises(Refusal, match="start must be"):
        next(iter_records(path, start=-1))


def test_utf_16_is_named(path):
    path.write_text(VERSION_1.read_text(), "utf-16")
    with pytest.raises(Refusal, match=r"line 1: .* UTF-8"):
        read_records(path)


def test_name_in_gz_gives_gzip_with_no_name_or_time_in_it(tmp_path):
    records, one, other = read_records(VERSION_1), tmp_path / "a.jsonl.gz", tmp_path / "b.GZ"
    write_records(one, records)
    write_records(other, records)
    assert gzip.decompress(one.read_bytes()).decode().splitlines() == [r.to_json() for r in records]
    assert one.read_bytes() == other.read_bytes()
    assert one.read_bytes()[4:8] == bytes(4)
    assert list(iter_records(one, start=1)) == records[1:]


def test_plain_text_that_an_earlier_release_named_gz_opens(tmp_path):
    (tmp_path / "old.jsonl.gz").write_bytes(VERSION_1.read_bytes())
    assert read_records(tmp_path / "old.jsonl.gz") == read_records(VERSION_1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda packed: packed[:-30], "the gzip file is damaged .*ended before"),
        (lambda packed: packed[:-8] + bytes(8), "the gzip file is damaged"),
        (lambda packed: packed[:10] + b"\xff" * 20, "the gzip file is damaged"),
        (lambda packed: packed + gzip.compress(b" " * MAX_LINE_BYTES), "line 4: .* 8 MiB"),
    ],
)
def test_bad_gzip_says_why(tmp_path, spoil, message):
    (tmp_path / "games.jsonl.gz").write_bytes(spoil(gzip.compress(VERSION_1.read_bytes())))
    with pytest.raises(Refusal, match=message):
        read_records(tmp_path / "games.jsonl.gz")


def test_one_name_is_not_split_into_letters():
    with pytest.raises(ValueError, match="players must be 2 names"):
        Record.from_game(Game(), "me")


def test_failed_write_keeps_the_old_file(path):
    path.write_text(old := VERSION_1.read_text())
    with pytest.raises(ValueError, match="holds Record objects"):
        write_records(path, [record_of(SMALL, 0), Game()])
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == old


def test_write_goes_through_a_link_and_refuses_a_folder(path):
    link = path.with_name("latest.jsonl")
    link.symlink_to(path)
    write_records(link, read_records(VERSION_1))
    assert read_records(path) == read_records(VERSION_1)
    with pytest.raises(ValueError, match="is a folder"):
        write_records(path.parent, [])


def test_recording_does_not_change_a_match(path):
    match = ("tips", "easy", SMALL, 300)
    assert evaluate(*match, record=path) == evaluate(*match)


def test_arrays_hold_every_ask_in_order_however_they_are_batched(monkeypatch):
    records = [record_of(SMALL, seed) for seed in range(20)]
    whole = to_arrays(records, "history", reward="books", history_length=2)
    assert whole.actions.tolist() == [action for record in records for action in record.actions]
    assert np.bincount(whole.games).tolist() == [len(record.actions) for record in records]
    monkeypatch.setattr("gofish_agents.records.datasets._GAMES_AT_ONCE", 7)
    of_p1 = to_arrays(iter(records), "history", reward="books", history_length=2, player="p1")
    for column, all_rows in zip(of_p1, whole, strict=True):
        assert np.array_equal(column, all_rows[whole.seats == 1])


def test_each_seats_last_ask_is_flagged_as_terminated_or_truncated():
    full = record_of(Rules(), 0)
    unfinished = Record(full.rules, full.deck, full.actions[:20], full.players)
    unstarted = Record(full.rules, full.deck, [], full.players)
    data = to_arrays([unstarted, full, unfinished])
    for game, flags in ((1, data.terminated), (2, data.truncated)):
        last = [np.flatnonzero((data.games == game) & (data.seats == s))[-1] for s in (0, 1)]
        assert np.flatnonzero(flags).tolist() == sorted(last)
    assert sorted(data.rewards[data.terminated]) == [-1, 1]
    assert not data.rewards[~data.terminated].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda one: to_arrays([]), "at least one Record"),
        (lambda one: to_arrays("games.jsonl"), "read_records"),
        (
            lambda one: to_arrays([one, record_of(Rules(), 0)]),
            r"record 1 is \(classic, 2 players\)",
        ),
        (lambda one: to_arrays([one], player="hard"), "The records have: p0, p1, p2"),
        (lambda one: to_arrays([one], reward="points"), "no reward named"),
        (lambda one: to_arrays([one] * 50_000, "history", history_length=10_000), "the limit is"),
    ],
)
def test_bad_arguments_to_to_arrays_say_why(call, message):
    with pytest.raises(ValueError, match=message):
        call(record_of(SMALL, 0))


def test_player_is_found_under_either_spelling_of_an_accent():
    game = finished_game(Rules(), 0)
    records = [
        Record.from_game(game, [f"{name} (greedy)", "other"]) for name in ("Zo\u00eb", "Zoe\u0308")
    ]
    for name in ("Zo\u00eb", "Zoe\u0308"):
        assert set(to_arrays(records, player=name).games) == {0, 1}
