import dataclasses
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from gofish_agents import load
from gofish_agents.records import Record
from gofish_agents.search import SearchPolicy
from gofish_app.table import policy_calls
from gofish_app.table.human_game import HumanGame
from gofish_app.table.menu import Menu
from gofish_app.table.rule_words import summarise
from gofish_app.web import play_api
from gofish_app.web.play_api import Deal, Lobby, OpenGame, play_app
from gofish_app.web.server import STATIC, listen
from gofish_env import Game, Rules
from tables import Gate, Scripted, Wayward, bot_record, replay_of, running, twin_deck

pytestmark = pytest.mark.slow

NAMED = ["tables:Crash", "tables:Cheat", "tables:HeadsUp", "tables:Mistaken", "search:1"]
NAMED += ["tables:CountingAloud"]
PATIENCE = 120


@contextmanager
def client_of(app):
    with (
        running(app) as url,
        httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def lobby():
    return Lobby(Menu(NAMED), Rules(), seed=0)


@pytest.fixture(scope="module")
def client(lobby):
    with client_of(play_app(lobby)) as client:
        yield client


def deal(client, opponents=("easy",), preset="classic", **house_rules):
    return client.post("/api/games", json={"preset": preset, "opponents": opponents, **house_rules})


def question(game):
    return {"revision": game["revision"], **game["asks"][game["revision"] % len(game["asks"])]}


def ask(client, game, **options):
    return client.post(f"/api/games/{game['key']}/ask", json=question(game), **options)


def look(client, game):
    return client.get(f"/api/games/{game['key']}").json()


@pytest.mark.parametrize(
    ("preset", "players", "level"),
    [("classic", 2, "master"), ("five_card", 3, "expert"), ("draw_five", 4, "master")],
)
def test_a_shipped_network_plays_and_advises(client, preset, players, level):
    game = deal(client, [level] * (players - 1), preset).json()
    advice = client.get(f"/api/games/{game['key']}/coach?policy={level}").json()["advice"]
    assert advice["note"] is None
    assert sum(o["probability"] for o in advice["options"]) == pytest.approx(1, abs=0.01)
    while not game["verdict"]:
        game = ask(client, game).json()
    ended = Record.from_json(client.get(f"/api/records/{game['key']}").text).replay()
    assert ended.rules == Rules.preset(preset, players=players)
    assert ended.winners == game["winners"]
    story = client.get(f"/api/records/{game['key']}/story?seat=0").json()
    assert all(story[same] == game[same] for same in ("names", "labels", "beats", "verdict"))


def everything_on_offer(client, lobby, rules, deck, actions):
    """Each answer that the page can get, from the deal until `actions` have been played."""
    human_game = HumanGame(rules, [Scripted(actions)] * (rules.players - 1), deck=deck)
    dealt = Deal(preset="classic", opponents=["easy"] * (rules.players - 1))
    lobby._games["key"] = OpenGame("key", dealt, [None, *dealt.opponents], human_game)
    answers = []
    while human_game.view.asks < len(actions):
        game = client.get("/api/games/key").json()
        target, rank = rules.target_and_rank(0, actions[human_game.view.asks])
        target = None if game["asks"][0]["target"] is None else target
        asked = {"revision": game["revision"], "target": target, "rank": rank}
        answers.append(client.post("/api/games/key/ask", json=asked))
    paths = ["games/key", "games/key/coach?policy=hard", "games/key/coach?policy=tables:Crash"]
    paths += ["records/key", "records/key/story", "records/key/steps/0?policy=hard"]
    paths += ["records/key/differences?policy=hard", "index"]
    paths += ["records/key/chances", "records/key/costs/0"]
    answers += [client.get(f"/api/{path}") for path in paths]
    revision = answers[-len(paths)].json()["revision"]
    illegal = {
        "revision": revision,
        "target": int(rules.must_hold),
        "rank": int(human_game.view.hand.argmin()),
    }
    answers.append(client.post("/api/games/key/ask", json=illegal))
    answers.append(client.post("/api/games/key/undo", json={"revision": revision}))
    return [(a.status_code, a.content, {**a.headers, "date": ""}) for a in answers]


@pytest.mark.parametrize(
    ("rules", "bot"),
    [
        (Rules(), "medium"),
        (Rules.preset("draw_five", players=4), "medium"),
        (Rules(players=3, must_hold=False, ends="first_out"), "random"),
        (Rules(go_again="hit", ends="empty_pond"), "medium"),
    ],
    ids=str,
)
def test_no_answer_depends_on_a_card_that_you_have_not_seen(client, lobby, rules, bot):
    compared = 0
    for seed in range(2):
        record = bot_record(rules, seed, bot)
        for asks in range(min(len(record.actions) // 2, 19)):
            actions = record.actions[:asks]
            if asks % 3 or Game.replay(rules, record.deck, actions).mover != 0:
                continue
            if twin := twin_deck(rules, record.deck, actions):
                answers = everything_on_offer(client, lobby, rules, record.deck, actions)
                assert answers == everything_on_offer(client, lobby, rules, twin, actions)
                compared += 1
    assert compared >= 3


def test_nothing_sent_depends_on_the_seed_but_the_cards():
    dealt = []
    for _ in range(2):
        with client_of(play_app(Lobby(Menu(), Rules(), seed=987654321))) as client:
            dealt.append(deal(client).json())
    first, second = dealt
    assert first.pop("key") != second.pop("key")
    assert first == second
    assert not re.search(r"[0-9]{3}", json.dumps(first))


@pytest.mark.parametrize("path", ["", "/story", "/steps/0?policy=hard", "/differences?policy=hard"])
def test_a_game_in_play_has_no_record(client, path):
    refused = client.get(f"/api/records/{deal(client).json()['key']}{path}")
    assert refused.status_code == 400
    assert "until the game is over" in refused.json()["error"]


@pytest.mark.parametrize("broken", ["Crash", "Cheat", "Mistaken"])
def test_a_failing_opponent_leaves_the_game_and_tells_only_the_terminal(client, caplog, broken):
    game = deal(client, [f"tables:{broken}"]).json()
    while (answer := ask(client, game)).is_success:
        game = answer.json()
    assert answer.json()["error"] == (
        f"Otto ({broken}) failed to make a legal ask. "
        "The game is unchanged, and the terminal has the details."
    )
    assert re.search("secret hand|It holds|broadcast", caplog.text)
    assert look(client, game) == game


def test_a_bug_in_the_server_is_not_taken_for_bad_input(lobby, monkeypatch, caplog):
    monkeypatch.setattr(HumanGame, "beats", lambda _: int("secret"))
    with client_of(play_app(lobby)) as client:
        failed = deal(client)
    assert failed.status_code == 500
    assert failed.json() == {"error": "the server failed, and the terminal has the details."}
    assert "Traceback" in caplog.text


def ask_until_a_reply(client, game, gate):
    while not gate.reached.is_set():
        game = ask(client, game).json()


def test_nothing_else_waits_for_a_slow_opponent_or_coach(client, monkeypatch):
    slow, coached = deal(client, ["search:1"]).json(), deal(client).json()
    # A stand-in for the search itself, which would take long to compile.
    monkeypatch.setattr(SearchPolicy, "act_batch", load("easy").act_batch)
    monkeypatch.setattr(SearchPolicy, "probabilities", load("easy").probabilities)
    with (
        ThreadPoolExecutor(2) as pool,
        Gate(monkeypatch, SearchPolicy, "act") as opponent,
        Gate(monkeypatch, SearchPolicy, "probabilities") as coach,
    ):
        pool.submit(ask_until_a_reply, client, slow, opponent)
        advice = pool.submit(client.get, f"/api/games/{coached['key']}/coach?policy=search:1")
        assert opponent.reached.wait(PATIENCE)
        assert coach.reached.wait(PATIENCE)
        assert client.get(f"/api/games/{slow['key']}/thinking").json() == {"name": "Otto"}
        assert ask(client, coached).is_success
        assert ask(client, deal(client, ["hard"]).json()).is_success
        for path in ("/", "/static/js/play.js", "/api/menu"):
            assert client.get(path).is_success
    assert advice.result().json()["revision"] == 0
    assert client.get(f"/api/games/{slow['key']}/thinking").json() == {"name": None}


def test_a_users_policy_is_called_from_one_thread_at_a_time(client, monkeypatch):
    guarded, act_batch = [], Wayward.act_batch

    def watched(*arguments):
        guarded.append(policy_calls._users_code.locked())
        return act_batch(*arguments)

    monkeypatch.setattr(Wayward, "act_batch", watched)
    game = deal(client, ["tables:HeadsUp"]).json()
    client.get(f"/api/games/{game['key']}/coach?policy=tables:HeadsUp")
    while len(guarded) < 2:
        game = ask(client, game).json()
    assert all(guarded)


@pytest.mark.parametrize("path", ["/", "/replay"])
def test_each_page_is_whole(client, path):
    markup = client.get(path).text
    assert markup.startswith("<!doctype html>")
    assert "{" not in markup
    assert all(client.get(file).is_success for file in re.findall(r'"(/static/[^"#]+)', markup))


def test_a_policy_that_remembers_plays_coaches_and_reviews(client):
    name = "tables:CountingAloud"
    game = deal(client, [name, name]).json()
    path = f"/api/games/{game['key']}"
    for _ in range(3):
        game = ask(client, game).json()
    game = client.post(f"{path}/undo", json={"revision": game["revision"]}).json()
    advice = client.get(f"{path}/coach?policy={name}").json()["advice"]
    assert game["asks"][2 % len(game["asks"])].items() <= advice["options"][0].items()
    assert advice["options"][0]["probability"] == 1
    while not game["verdict"]:
        game = ask(client, game).json()
    differences = client.get(f"/api/records/{game['key']}/differences?policy={name}&seat=2")
    assert differences.json() == {"steps": [], "note": None}


@pytest.mark.parametrize("must_hold", [True, False])
@pytest.mark.parametrize("ends", ["all_books", "first_out"])
def test_a_deal_takes_the_house_rules(client, must_hold, ends):
    game = deal(client, ["hard"], "draw_five", must_hold=must_hold, ends=ends).json()
    assert client.post("/api/games", json=game["deal"]).json()["summary"] == game["summary"]
    while not game["verdict"]:
        game = ask(client, game).json()
    record = Record.from_json(client.get(f"/api/records/{game['key']}").text)
    assert record.rules == Rules.preset("draw_five", must_hold=must_hold, ends=ends)


def test_a_deal_takes_go_again_and_no_refills(client):
    game = deal(client, ["hard"], "draw_five", go_again="never", refills=False).json()
    assert game["summary"] == summarise(Rules.preset("draw_five", go_again="never", refill=0))
    assert client.post("/api/games", json=game["deal"]).json()["summary"] == game["summary"]


def test_a_house_rule_that_does_not_exist_is_refused(client):
    assert "first_out" in deal(client, ends="first-out").json()["error"]
    assert "must_hold" in deal(client, must_hold="no").json()["error"]


def test_a_doubled_click_plays_once(client):
    game = deal(client).json()
    with ThreadPoolExecutor(4) as pool:
        answers = sorted(
            pool.map(lambda _: ask(client, game), range(4)), key=lambda a: a.status_code
        )
    assert [answer.status_code for answer in answers] == [200, 409, 409, 409]
    assert "moved on" in answers[1].json()["error"]
    assert look(client, game) == answers[0].json()


def test_a_click_from_before_an_undo_is_stale(client):
    game = deal(client).json()
    undo = {"revision": ask(client, game).json()["revision"]}
    undone = client.post(f"/api/games/{game['key']}/undo", json=undo).json()
    assert undone["beats"] == game["beats"]
    assert client.post(f"/api/games/{game['key']}/undo", json=undo).status_code == 409
    assert ask(client, game).status_code == 409
    assert look(client, game) == undone


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b"", 400, "malformed"),
        (b"{", 400, "malformed"),
        (b"[]", 400, "malformed"),
        (b"\xff\xfe\xff", 400, "body"),
        (b"[" * 4000, 400, "body"),
        (b'{"revision": 0, "target": 1}', 400, "body.rank"),
        (b'{"revision": 0, "target": true, "rank": 0}', 400, "body.target"),
        (b'{"revision": 0, "target": 1, "rank": NaN}', 400, "body.rank"),
        (b'{"revision": 0, "target": 1, "rank": 0, "seed": 1}', 400, "body.seed"),
        (b'{"revision": 0, "target": 1, "rank": 0, "\\ud800": 1}', 400, "malformed"),
        (b'{"revision": 0, "target": 1, "rank": 99999999999999999999}', 400, "from 0 to 12"),
        (b" " * 4097, 413, "4,096 bytes"),
        ([b"{}"], 411, "length"),
    ],
    ids=range(13),
)
def test_a_malformed_request_is_explained_and_changes_nothing(client, body, status, reason):
    game = deal(client).json()
    headers = {"content-type": "application/json"}
    answer = client.post(f"/api/games/{game['key']}/ask", content=body, headers=headers)
    assert answer.status_code == status
    assert reason in answer.json()["error"]
    assert look(client, game) == game


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://elsewhere.test"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "elsewhere.test"},
        {"host": "localhost.elsewhere.test:80", "origin": "http://localhost.elsewhere.test:80"},
    ],
    ids=str,
)
def test_other_origins_and_hosts_are_refused(client, headers):
    game = deal(client).json()
    assert ask(client, game, headers=headers).status_code == 403
    assert client.get(f"/api/games/{game['key']}", headers=headers).status_code == 403
    assert look(client, game) == game


def test_a_tunnel_and_a_link_to_the_page_are_let_in(client):
    tunnel = {"host": "localhost:9000", "origin": "http://localhost:9000"}
    assert ask(client, deal(client).json(), headers=tunnel).is_success
    page = client.get("/", headers={"sec-fetch-site": "cross-site"})
    assert page.is_success
    assert "default-src 'self'" in page.headers["content-security-policy"]


def test_a_request_cannot_name_a_policy_to_load(client, user_folder):
    (user_folder / "planted.py").write_text("open('loaded', 'w')")
    key = deal(client).json()["key"]
    for name in ("planted:policy", str(user_folder), "search:999999", "\ud800"):
        body = json.dumps({"preset": "classic", "opponents": [name]})
        dealt = client.post(
            "/api/games", content=body, headers={"content-type": "application/json"}
        )
        assert "no policy on offer" in dealt.json()["error"]
    advised = client.get(f"/api/games/{key}/coach?policy=planted:policy")
    assert "no policy on offer" in advised.json()["error"]
    assert not (user_folder / "loaded").exists()


@pytest.mark.parametrize(
    ("opponents", "preset", "reason"),
    [
        ([], "classic", "from 2 to 4"),
        (["easy"] * 4, "classic", "from 2 to 4"),
        (["easy"], "clasic", 'Did you mean "classic"'),
        (["easy", "tables:HeadsUp"], "classic", "two-player games only"),
    ],
)
def test_a_deal_that_is_not_on_offer_is_refused(client, opponents, preset, reason):
    assert reason in deal(client, opponents, preset).json()["error"]


def test_only_the_games_used_last_are_kept(monkeypatch):
    monkeypatch.setattr(play_api, "MAX_GAMES", 2)
    with client_of(play_app(Lobby(Menu(), Rules()))) as client:
        in_play, idle = deal(client).json(), deal(client).json()
        look(client, in_play)
        deal(client)
        assert look(client, in_play) == in_play
        assert "no longer on the server" in look(client, idle)["error"]


def test_replay_answers_for_any_rules_and_explains_bad_requests(tmp_path):
    rules = dataclasses.replace(Rules(players=10), max_asks=9)
    app = replay_of([bot_record(rules)], tmp_path, "tables:HeadsUp")
    with client_of(app) as client:

        def get(path):
            return client.get(f"/api/records/{path}").json()

        assert get("1/story?seat=9")["verdict"].startswith("Play stopped after 9 asks.")
        assert "two-player" in get("1/steps/0?policy=tables:HeadsUp")["advice"]["note"]
        assert "two-player" in get("1/differences?policy=tables:HeadsUp")["note"]
        assert "from 0 to 9" in get("1/story?seat=10")["error"]
        assert "from 0 to 9" in get("1/steps/-1?policy=hard")["error"]
        assert "no policy on offer" in get("1/steps/0?policy=tables:Crash")["error"]
        assert "1 to 1" in get("2/story")["error"]
        assert client.get("/api/index", headers={"host": "elsewhere.test"}).status_code == 403


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("gofish_app.web.server.USUAL_PORT", port)
        with listen("127.0.0.1", None) as other:
            assert other.getsockname()[1] != port
        with pytest.raises(ValueError, match=f"cannot listen on 127.0.0.1, port {port}"):
            listen("127.0.0.1", port)


def test_the_pages_name_nothing_on_the_internet():
    text = "".join(path.read_text("utf-8") for path in STATIC.rglob("*.*"))
    assert set(re.findall(r"https?://[^\"' )]+", text)) == {"http://www.w3.org/2000/svg"}
