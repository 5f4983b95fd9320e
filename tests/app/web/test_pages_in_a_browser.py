"""The pages in a real browser. Each game has a twin in Python that says what the page must show."""

import os
import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from gofish_agents import analyse, evaluate, load
from gofish_agents.analysis.decisions import chances_through
from gofish_agents.records import Record, read_records
from gofish_agents.values.action_values import Rating
from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.menu import Menu
from gofish_app.table.review import Review
from gofish_app.table.rule_words import summarise
from gofish_app.web.play_api import Deal, Lobby, play_app
from gofish_env import RANK_NAMES, Game, Rules
from tables import (
    Gate,
    Wayward,
    bot_record,
    first_round,
    nobody_to_ask,
    plain_ask,
    play_out,
    replay_of,
    running,
    seed_where,
)

pytestmark = pytest.mark.slow

BROWSER = os.environ.get("GOFISH_TEST_BROWSER", "chromium")
PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
FLAGS += ["--disable-background-networking", "--disable-component-update"]
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
OWN_ADDRESSES = ("http://127.0.0.1:", "blob:http://127.0.0.1:")
PATIENCE_MS = 120_000
UNABLE = " (cannot play)"
READ_TABLE = """() => [...document.querySelectorAll(".seat")]
    .sort((a, b) => a.dataset.seat - b.dataset.seat)
    .map((seat) => ({
        cards: seat.querySelectorAll(".card").length,
        open: [...seat.querySelectorAll(".card text:not(.small)")].map((e) => e.textContent),
        books: [...seat.querySelectorAll(".book")].map((e) => e.textContent),
    }))"""
PAINT_NOTHING = """const sheet = new CSSStyleSheet();
    sheet.replaceSync("html, dialog, ::backdrop { opacity: 0 }");
    document.adoptedStyleSheets = [sheet];"""
FIND_UNSEEN = """(selector) => [...document.querySelectorAll(selector)].flatMap((element) => {
    const boxes = [...element.getClientRects()].filter((box) => box.width > 8);
    const seen = (x, y) => element.contains(document.elementFromPoint(x, y));
    // Near the middle of each edge, since corners are round.
    const whole = ({ left, right, top, bottom, x, y, width, height }) =>
        [left + 2, right - 2].every((at) => seen(at, y + height / 2)) &&
        [top + 2, bottom - 2].every((at) => seen(x + width / 2, at));
    return boxes.length && boxes.every(whole) ? [] : [element.textContent];
})"""


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    path = next(filter(None, map(shutil.which, PROGRAMS[BROWSER])), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{BROWSER} is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    options = {"args": FLAGS, "downloads_path": downloads}
    if BROWSER == "firefox":
        # The panel of downloads would take the keyboard.
        saving = {"dir": str(downloads), "folderList": 2, "alwaysOpenPanel": False}
        preferences = {f"browser.download.{key}": value for key, value in saving.items()}
        options = {"channel": "moz-firefox", "firefox_user_prefs": preferences}
    with sync_playwright() as playwright:
        yield getattr(playwright, BROWSER).launch(executable_path=path, **options)


def new_window(browser):
    # Painting is costly without a GPU: so few pixels, all clear, and no transitions.
    page = browser.new_page(has_touch=True, device_scale_factor=0.25, reduced_motion="reduce")
    page.set_default_timeout(PATIENCE_MS)
    page.add_init_script(PAINT_NOTHING)
    page.add_init_script("""if (location.host) localStorage["gofish.pace"] ??= '"instant"'""")
    return page


@pytest.fixture(scope="module")
def window(browser):
    """Shared among the tests, since a window is slow to open."""
    return new_window(browser)


@pytest.fixture
def own_window(browser):
    with new_window(browser) as page:
        yield page


@pytest.fixture
def visit(window):
    """Opens an app's page. A script's error, or a request to anywhere else, fails the test."""
    faults = []
    with ExitStack() as stack:

        def open_page(app, viewport=DESKTOP, page=window):
            url = stack.enter_context(running(app))
            watchers = {
                "pageerror": lambda error: faults.append(error),
                "console": lambda m: "Security Policy" in m.text and faults.append(m.text),
                "request": lambda r: r.url.startswith(OWN_ADDRESSES) or faults.append(r.url),
            }
            for event, watcher in watchers.items():
                page.on(event, watcher)
                stack.callback(page.remove_listener, event, watcher)
            page.set_viewport_size(viewport)
            page.bring_to_front()
            page.goto(url)
            stack.callback(page.evaluate, "localStorage.clear(), sessionStorage.clear()")
            return page

        yield open_page
    assert faults == []


@pytest.fixture
def sit(visit):
    """Deals a game on the page, and gives the page and the game's twin."""

    def deal(rules, seed=0, **options):
        page = visit(play_app(Lobby(Menu(coach="hard"), rules, seed)), **options)
        page.wait_for_selector("#setup[open]")
        page.keyboard.press("Enter")
        wait_for(page, "ask")
        return page, first_round(rules, seed)

    return deal


def wait_for(page, phase):
    page.wait_for_function(
        "(phase) => document.getElementById('table').dataset.phase === phase", arg=phase
    )


def tap(page, selector):
    """Playwright cannot touch the screen in Firefox."""
    (page.click if BROWSER == "firefox" else page.tap)(selector)


def assert_shows(page, scene):
    assert page.evaluate(READ_TABLE) == [
        {
            "cards": size,
            "open": [RANK_NAMES[r] for r in hand or ()],
            "books": [RANK_NAMES[r] for r in books],
        }
        for hand, size, books in zip(scene.hands, scene.hand_sizes, scene.books, strict=True)
    ]


def assert_seen(page, *selectors):
    """Each match is in the window without scrolling, and is neither covered nor cut off."""
    page.evaluate("scrollTo(0, 0)")  # in Firefox, Playwright scrolls to whatever it clicks
    for selector in selectors:
        page.wait_for_selector(selector, state="attached")
        assert page.evaluate(FIND_UNSEEN, selector) == [], selector
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def changing(page, act):
    """Does something that the server answers, and waits until the page has the answer."""
    revision = page.evaluate("document.getElementById('table').dataset.revision")
    act()
    page.wait_for_function(
        "(old) => document.getElementById('table').dataset.revision !== old", arg=revision
    )


@contextmanager
def failing(page, address):
    page.route(address, lambda route: route.abort())
    yield
    page.unroute(address)


def downloaded(page, folder):
    """The file that arrives in `folder`. Playwright hears of no download in Firefox."""
    for _ in range(PATIENCE_MS // 50):
        for file in folder.iterdir():
            if file.suffix in ("", ".jsonl") and file.stat().st_size:
                return file
        page.wait_for_timeout(50)
    return pytest.fail("nothing was downloaded")


def ask_by_keys(page, twin):
    """Asks the twin's next question on the page and of the twin. Says if a draw is now due."""
    (target, rank), told = plain_ask(twin), len(twin.beats())
    held = sorted({ask.rank for ask in legal_asks(twin.view)})
    rightwards = ["ArrowRight"] * (held.index(rank) + 1)
    for key in min(rightwards, ["ArrowLeft"] * (len(held) - held.index(rank)), key=len):
        page.keyboard.press(key)
    changing(page, lambda: page.keyboard.press(str(target or 1)))
    twin.ask(target, rank)
    answer = twin.beats()[told + 1]
    return answer.kind == "miss" and answer.scene.pond > 0


def turn_by_keys(page, twin):
    if ask_by_keys(page, twin):
        page.keyboard.press("Space")
    assert_shows(page, twin.beats()[-1].scene)


def until_a_miss(page, twin):
    while not ask_by_keys(page, twin):
        wait_for(page, "ask")
    wait_for(page, "draw")


def test_a_whole_game_of_two_by_keyboard_with_nobody_to_ask(sit, downloads):
    rules = Rules(ranks=6, hand_size=3)
    page, twin = sit(rules, seed_where(rules, nobody_to_ask))
    fished = False
    while not twin.over:
        if nobody_to_ask(twin):
            expect(page.locator("#moves button:visible")).to_have_accessible_name("Go Fish")
            fished = True
        turn_by_keys(page, twin)
    assert fished
    wait_for(page, "over")
    expect(page.locator("#result h2")).to_have_text(twin.verdict)
    expect(page.locator("#announcer p").last).to_have_text(twin.verdict)
    expect(page.locator("#log li")).to_have_count(twin.view.asks + 1)
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert read_records(downloaded(page, downloads)) == [twin.record()]
    with failing(page, "**/api/records/*"):
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text("The server does not answer")
    page.get_by_role("link", name="Review").press("Enter")
    expect(page.locator("#coming")).to_contain_text("Next, you will ask Otto")
    expect(page.locator(".name")).to_have_text(["OttoMedium", "You"])
    expect(page.locator("#counter")).to_have_text(f"Ask 0 of {twin.view.asks}")
    page.get_by_role("link", name="Back to the table").press("Enter")
    page.get_by_role("button", name="New round").press("Enter")
    wait_for(page, "ask")
    expect(page.locator("#log li")).to_have_count(1)


def test_a_whole_game_of_four_by_touch_on_a_phone_ends_in_a_tie(sit):
    rules = Rules(players=4, ranks=8)
    page, twin = sit(rules, seed_where(rules, lambda s: len(s.winners) > 1), viewport=PHONE)
    while not twin.over:
        target, rank = plain_ask(twin)
        tap(page, f'.stack[data-rank="{rank}"]')
        offered = page.locator("#moves button:visible span").all_text_contents()
        targets = sorted({ask.target for ask in legal_asks(twin.view)})
        assert offered == [f"Ask {twin.names[t]}" if t else "Go Fish" for t in targets]
        ways = [f'[data-seat="{target}"] .plate', f"#ask-{target}"] if target else ["#go-fish"] * 2
        changing(page, lambda: tap(page, ways[twin.view.asks % 2]))  # noqa: B023
        twin.ask(target, rank)
        if page.get_attribute("#table", "data-phase") == "draw":
            tap(page, "#pond")
        assert_shows(page, twin.beats()[-1].scene)
        assert_seen(page, ".plate", "#prompt", "#result" if twin.over else ".stack")
    assert " tie with " in twin.verdict
    expect(page.locator("#result h2")).to_have_text(twin.verdict)
    expect(page.locator(".seat.winner")).to_have_count(len(twin.winners))


def test_undo_takes_back_a_question_and_a_reload_keeps_the_game(sit):
    page, twin = sit(Rules(players=3), seed=1)
    expect(page.locator("#undo")).to_be_disabled()
    until_a_miss(page, twin)
    waiting = page.evaluate(READ_TABLE)
    page.reload()
    wait_for(page, "draw")
    assert page.evaluate(READ_TABLE) == waiting
    page.click("#pond")
    wait_for(page, "ask")
    log = page.inner_text("#log")
    for undo in (lambda: page.keyboard.press("u"), lambda: page.click("#undo")):
        changing(page, undo)
        twin.undo()
        assert_shows(page, twin.beats()[-1].scene)
        assert page.inner_text("#log") != log
        turn_by_keys(page, twin)
        assert page.inner_text("#log") == log
    with failing(page, "**/api/games/*"):
        page.reload()
        expect(page.locator("#setup-error")).to_contain_text("Your game could not be reloaded")
    page.reload()
    wait_for(page, "ask")
    assert_shows(page, twin.beats()[-1].scene)


def test_asks_play_out_one_by_one_and_can_be_skipped_or_undone(own_window, sit):
    page, twin = sit(Rules(players=4), seed=1, page=own_window)
    page.emulate_media(reduced_motion="no-preference")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.select_option("#pace", "slow")
    told = len(twin.beats())
    assert ask_by_keys(page, twin)
    for beat in twin.beats()[told : told + 6]:
        assert page.inner_text("#caption").endswith(beat.text)
        assert_shows(page, beat.scene)
        page.clock.run_for(1700)
        if beat.kind == "miss" and beat.seat == 0:
            page.keyboard.press("d")
    page.keyboard.press("s")
    assert_shows(page, twin.beats()[-1].scene)
    ask_by_keys(page, twin)
    changing(page, lambda: page.keyboard.press("u"))
    twin.undo()
    page.clock.run_for(20_000)
    assert_shows(page, twin.beats()[-1].scene)
    expect(page.locator(".flying")).to_have_count(0)


def test_the_coach_shows_memory_odds_and_a_policys_choice(sit):
    page, twin = sit(Rules(players=3), seed=2)
    for _ in range(3):
        turn_by_keys(page, twin)
    expect(page.locator("#coach table")).to_have_count(0)
    for switch in page.get_by_role("switch").all():
        switch.check()
    options = advise(twin.view, load("hard")).options
    expect(page.locator(".liking")).to_have_text([f"{o.probability:.0%}" for o in options])
    expect(page.locator(".odds")).to_have_text([f"{o.odds:.0%}" for o in options])
    memory = table_memory(twin.view)
    expect(page.locator(".memory .holds")).to_have_count(sum(len(set(m.holds)) for m in memory))
    expect(page.locator(".memory .lacks")).to_have_count(sum(len(m.lacks) for m in memory))
    page.click(f'.stack.advised[data-rank="{options[0].rank}"]')
    expect(page.locator(f"#ask-{options[0].target}.advised")).to_contain_text(
        f"{options[0].odds:.0%}"
    )
    page.select_option("#coach-policy", "easy")
    page.reload()
    expect(page.locator(".ratings thead")).to_contain_text("Easy")


def test_the_page_says_who_is_thinking_and_takes_no_click_meanwhile(visit, monkeypatch):
    menu = Menu(["tables:Wayward"], coach="hard")
    page, twin = visit(play_app(Lobby(menu, Rules(), seed=4))), first_round(Rules(), 4)
    with Gate(monkeypatch, Lobby, "deal"):
        page.click("#deal")
        expect(page.get_by_role("button", name="Dealing…")).to_be_disabled()
    with Gate(monkeypatch, menu["hard"], "probabilities"):
        page.check("#show-policy")
        page.check("#show-odds")
        expect(page.locator(".odds")).to_have_count(len(legal_asks(twin.view)))
        expect(page.locator("#coach-status")).to_have_text("Hard is thinking…")
    expect(page.locator("#coach-status")).to_be_empty()
    with Gate(monkeypatch, Wayward, "act"):
        page.click(f'.stack[data-rank="{plain_ask(twin).rank}"]')
        page.click("#ask-1")
        expect(page.locator("#prompt")).to_have_text("Otto is thinking…")
        expect(page.locator('.stage button:visible:not([aria-disabled="true"])')).to_have_count(0)
    wait_for(page, "draw")
    expect(page.locator("#draw")).to_be_enabled()


def test_keys_go_to_the_game_after_a_control_is_used(sit):
    page, twin = sit(Rules(players=3), seed=1)
    expect(page.locator('.stack:focus, .stack[aria-pressed="true"]')).to_have_count(0)
    page.keyboard.press("Tab")
    expect(page.locator('.stack:focus[aria-pressed="true"]')).to_have_count(1)
    changing(page, lambda: page.keyboard.press("1"))

    def read_the_help():
        page.click("#show-help")
        assert "just one card" not in page.inner_text("#tips")
        page.keyboard.press("Escape")

    for use in (lambda: page.focus("#pace"), lambda: page.click("#show-odds"), read_the_help):
        use()
        changing(page, lambda: page.keyboard.press("u"))
        use()
        assert ask_by_keys(page, first_round(twin.rules, 1))
        use()
        page.keyboard.press("Space")
        wait_for(page, "ask")
    expect(page.locator("#pace")).to_have_value("instant")
    expect(page.locator("#show-odds")).to_be_checked()
    page.focus("#show-memory")
    page.keyboard.press("Space")
    expect(page.locator("#show-memory")).to_be_checked()


@pytest.mark.skipif(BROWSER == "firefox", reason="Playwright sends Firefox two single clicks")
def test_a_double_click_neither_skips_ahead_nor_undoes_twice(sit):
    page, twin = sit(Rules(players=4), seed=1, viewport=PHONE)
    until_a_miss(page, twin)
    page.select_option("#pace", "slow")
    page.dblclick("#draw")
    assert page.get_attribute("#table", "data-phase") == "watch"
    page.click("#skip")
    assert_shows(page, twin.beats()[-1].scene)
    page.select_option("#pace", "instant")
    turn_by_keys(page, twin)
    page.hover("#undo")
    # The second half comes after the server has answered the first.
    changing(page, lambda: (page.mouse.down(), page.mouse.up()))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    twin.undo()
    expect(page.locator("#undo")).to_be_enabled()
    assert_shows(page, twin.beats()[-1].scene)


def test_setup_offers_named_policies_and_explains_a_refusal(visit):
    page = visit(play_app(Lobby(Menu(["tables:HeadsUp"]), Rules(), seed=0)))
    offered = ["Easy", "Medium", "Hard", "Expert", "Master", "tables:HeadsUp"]
    expect(page.get_by_label("Otto").locator("option")).to_have_text(offered)
    expect(page.locator("#setup")).to_contain_text(re.compile(r"A hit is .* A lucky draw is "))
    page.get_by_role("radio", name="3").check()
    page.get_by_role("radio", name="Five card").check()
    expect(page.locator("#setup-error")).to_contain_text("two-player games only")
    expect(page.locator("#deal")).to_be_disabled()
    page.get_by_role("combobox", name="Otto").select_option("Hard")
    page.get_by_role("combobox", name="Coral").select_option("Easy")
    page.click("#deal")
    expect(page.locator(".far .name small")).to_have_text(["Hard", "Easy"])
    expect(page.locator("#log")).to_have_text("Everyone is dealt five cards.")
    expect(page.locator("#coach-policy :disabled")).to_have_text(f"tables:HeadsUp{UNABLE}")
    page.get_by_role("button", name="How to play").click()
    expect(page.get_by_role("dialog")).to_contain_text("Whoever asks for a rank holds it.")


def test_house_rules_are_chosen_in_the_setup_and_a_bluff_can_be_played(visit):
    small = Rules(ranks=7, hand_size=3)
    rules = Rules(ranks=7, hand_size=3, must_hold=False, ends="first_out")
    page, twin = visit(play_app(Lobby(Menu(), small, seed=1)), PHONE), first_round(rules, 1)
    for house_rule in ("Bluffing", "First out ends it"):
        page.get_by_role("checkbox", name=house_rule).check()
    expect(page.locator("#preset-summary")).to_have_text(summarise(rules))
    page.click("#deal")
    while not twin.over:
        wait_for(page, "ask")
        view = twin.view
        bluffs = [rank for rank in range(7) if not view.hand[rank] and view.book_owners[rank] < 0]
        expect(page.locator(".bluff:visible")).to_have_text([RANK_NAMES[rank] for rank in bluffs])
        if view.asks == 0:
            rank = bluffs[-1]
            page.keyboard.press("ArrowLeft")
            expect(page.locator("#prompt")).to_contain_text("You hold none.")
        else:
            rank = plain_ask(twin).rank
            tap(page, f'[data-bluff="{rank}"]' if rank in bluffs else f'.near [data-rank="{rank}"]')
        changing(page, lambda: tap(page, "#ask-1"))
        twin.ask(1, rank)
        page.keyboard.press("d")
        assert_shows(page, twin.beats()[-1].scene)
    assert "out of cards" in twin.verdict
    expect(page.locator("#result h2")).to_have_text(twin.verdict)
    expect(page.locator("#log")).to_contain_text("holding none")
    page.reload()
    wait_for(page, "over")
    page.click("#show-help")
    told = page.inner_text("#help")
    assert all(words in told for words in ("may be a bluff", "first empty hand ends"))
    assert not any(words in told for words in ("holds it", "that you hold"))
    page.keyboard.press("Escape")
    page.click("#new-game")
    page.get_by_role("radio", name="Classic").check()
    expect(page.locator(".house-rules :checked")).to_have_count(2)


def test_every_house_rule_of_the_setup_reaches_the_table_and_its_help(visit):
    rules = Rules(refill=0, ends="first_out_or_empty_pond", go_again="never")
    page = visit(play_app(Lobby(Menu(), Rules(), seed=1)), PHONE)
    for house_rule in ("Empty pond ends it", "No refills"):
        page.get_by_role("checkbox", name=house_rule).check()
    expect(page.locator("#preset-summary")).to_have_text(
        summarise(Rules(refill=0, ends="empty_pond"))
    )
    page.get_by_role("checkbox", name="First out ends it").check()
    page.get_by_role("radio", name="Never").check()
    page.click("#deal")
    wait_for(page, "ask")
    page.click("#show-help")
    expect(page.locator("#rules-summary")).to_contain_text(summarise(rules))
    assert "go again" not in page.inner_text("#help")


def test_the_adviser_is_one_that_can_play_the_house_rules_and_the_menus_mark_the_rest(visit):
    page = visit(play_app(Lobby(Menu(coach="expert"), Rules(), seed=1)))
    for bluffing, adviser, marked in [(False, "Expert", []), (True, "Master", ["Expert"])]:
        page.set_checked("#bluffing", bluffing)
        marks = [name + UNABLE for name in marked]
        expect(page.get_by_role("combobox", name="Otto").locator(":disabled")).to_have_text(marks)
        page.click("#deal")
        page.check("#show-policy")
        expect(page.locator(".ratings thead")).to_contain_text(adviser)
        expect(page.locator(".advised").first).to_be_visible()
        expect(page.locator("#coach-policy :disabled")).to_have_text(marks)
        page.click("#new-game")


def test_a_page_that_has_fallen_behind_says_so_and_catches_up(sit):
    page, twin = sit(Rules())
    key = page.evaluate("JSON.parse(sessionStorage['gofish.game']).key")
    question = plain_ask(twin)
    page.request.post(f"{page.url}api/games/{key}/ask", data={"revision": 0, **question._asdict()})
    ask_by_keys(page, twin)
    expect(page.locator("#toast")).to_contain_text("The game has moved on")
    assert_shows(page, twin.beats()[-1].scene)


def test_replay_steps_through_any_record_and_shows_names_as_text(visit, tmp_path):
    names = ['<img src=x onerror="alert(1)">', "<b>bold</b>", "third"]
    record = bot_record(Rules(players=3, max_asks=12), bot="random", players=names)
    crowd = bot_record(Rules(players=10, max_asks=12), players=[*"abcdefg", "third", "i", "j"])
    tiny = play_out(first_round(Rules(ranks=3, suits=2, hand_size=1), 0)).record()
    app = replay_of([record, crowd, tiny], tmp_path, file="<i>.jsonl")
    page = visit(app)

    def assert_at(review, step):
        expect(page.locator("#counter")).to_have_text(f"Ask {step} of {review.asks}")
        assert_shows(page, [beat for beat in review.beats() if beat.ask == step][-1].scene)

    review = Review(record)
    differences = review.differences(load("hard"))
    expect(page.locator("#marks span")).to_have_count(len(differences))
    for key, step in [("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1)]:
        page.keyboard.press(key)
        assert_at(review, step)
    page.keyboard.press("d")
    step = next(each for each in differences if each > 1)
    assert_at(review, step)
    expect(page.locator("#coming")).to_contain_text(
        review.comment(review.position(step, load("hard")), "Hard").text
    )
    expect(page.locator(".ratings .played")).to_have_count(1)
    expect(page.locator(".near .name")).to_have_text(names[0])
    expect(page.locator("main img, #log b, #file i")).to_have_count(0)

    page.select_option("#seat", "2")
    expect(page.locator(".near .name")).to_have_text("third")
    assert_at(Review(record, 2), step)
    for number, other in [(2, Review(crowd, 7)), (3, Review(tiny))]:
        page.fill("#game", str(number))
        page.keyboard.press("Enter")
        assert_at(other, 0)
        page.click("#last" if number == 2 else "#autoplay")
        expect(page.locator("#result h2")).to_have_text(other.verdict)


def test_the_replays_pickers_name_what_is_shown_and_leave_the_keys_to_the_game(
    visit, monkeypatch, tmp_path
):
    records = {number: bot_record(Rules(max_asks=6), number) for number in (1, 2)}
    page = visit(replay_of(records.values(), tmp_path))
    expect(page.locator("#counter")).to_have_text("Ask 0 of 6")
    with failing(page, "**/story?*"):
        page.select_option("#seat", "0")
        expect(page.locator("#seat")).to_have_value("all")
        for number in ("2", "3"):
            page.fill("#game", number)
            page.keyboard.press("Enter")
            expect(page.locator("#game")).to_have_value("1")
    expect(page.locator("#toast")).to_have_text("The games on show are 1 to 2.")
    assert_shows(page, Review(records[1]).beats()[0].scene)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#counter")).to_have_text("Ask 1 of 6")
    with Gate(monkeypatch, Review, "beats"):
        page.focus("#seat")
        page.keyboard.press("ArrowDown")
        expect(page.locator("#table")).to_have_text("Loading the game…")
        expect(page.locator("#log li, .ratings")).to_have_count(0)
    expect(page.locator("#counter")).to_have_text("Ask 1 of 6")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#counter")).to_have_text("Ask 2 of 6")
    expect(page.locator("#seat")).to_have_value("0")


def test_the_replay_fills_itself_in_when_a_lost_server_is_back(visit, tmp_path):
    record = bot_record(Rules(ranks=5, hand_size=3), players=["master (sample)"] * 2)
    page = visit(replay_of([record] * 2, tmp_path))
    expect(page.locator("#chart polyline")).to_have_count(2)
    with failing(page, "**/api/**"):
        page.select_option("#seat", "0")
        expect(page.locator("#agreement")).to_contain_text("The server does not answer")
        expect(page.locator("#toast")).to_contain_text("The server does not answer")
        expect(page.locator("#chart polyline")).to_have_count(0)
    expect(page.locator("#chart polyline")).to_have_count(2)
    expect(page.locator("#toast")).to_be_empty()
    expect(page.locator("#agreement")).to_contain_text("would have played otherwise")
    name = page.locator(".ratings .played .keeps-end")
    expect(name).to_have_text("master")
    assert name.evaluate("(element) => element.scrollWidth <= element.clientWidth")
    page.click("#find")
    for score, books in zip(("first", "last"), record.replay().books, strict=True):
        expect(page.locator(f".score:{score}-child").first).to_contain_text(f"{books} book")


def test_the_replay_goes_on_while_its_policy_thinks(visit, monkeypatch, tmp_path):
    menu, record = Menu(coach="hard"), bot_record(Rules(max_asks=6))
    page = visit(replay_of([record], tmp_path, menu))
    expect(page.locator("#agreement")).to_contain_text(re.compile(r"otherwise.*[^…]$"))
    expect(page.locator(".ratings .star").first).to_be_visible()
    with Gate(monkeypatch, menu["hard"], "probabilities") as slow_coach:
        for _ in range(4):
            page.keyboard.press("ArrowRight")
        expect(page.locator("#coach:not(.stale) .played")).to_have_count(1)
        expect(page.locator("#coach-status")).to_have_text("Hard is thinking…")
        assert slow_coach.calls == 1
    expect(page.locator("#coach-status")).to_be_empty()
    assert slow_coach.calls <= 2


def test_seats_advice_and_the_result_are_in_sight_at_any_table(visit, tmp_path, monkeypatch):
    names = [f"runs/sweep/lr=0.0003/seed-{seat}" for seat in range(10)]
    records = [bot_record(Rules(players=n), 1, "random", names[:n]) for n in (2, 4, 10)]
    # Rating every ask would take long, so each gets the longest wording.
    monkeypatch.setattr(Review, "rating", lambda *_: Rating(11, 1.0, 1.0))
    monkeypatch.setattr(Review, "rated_steps", lambda _: [])
    page = visit(replay_of(records, tmp_path))
    for number, record in enumerate(records, 1):
        steps = Review(record).differences(load("hard"))
        page.goto(f"{page.url.partition('?')[0]}?game={number}&ask={steps[len(steps) // 2]}")
        for parts in [(".costs", ".stack", "#caption"), ("#result h2", ".standings li")]:
            for viewport in (DESKTOP, PHONE):
                page.set_viewport_size(viewport)
                assert_seen(page, *parts, ".plate", "#about", "#chart", "#next", "#find")
            page.keyboard.press("End")
    edges = "(element) => element.getBoundingClientRect().toJSON()"
    room, name = (page.eval_on_selector(each, edges) for each in (".far .name", ".far bdi"))
    assert name["left"] < room["left"] < name["right"] <= room["right"] + 1


def costs_of(review):
    return {step: rating.cost for step in review.rated_steps() if (rating := review.rating(step))}


def test_a_lost_game_and_its_costliest_ask_are_found_and_the_address_keeps_them(visit, tmp_path):
    path = tmp_path / "games.jsonl"
    evaluate("random", "hard", Rules(ranks=6, hand_size=4), 200, record=path)
    index = dict(enumerate(read_records(path), 1))
    reviews = {n: Review(record, record.players.index("random")) for n, record in index.items()}
    lost = [n for n, review in reviews.items() if review.seat not in review.winners]
    # A game with a costly ask, which is not followed by another loss.
    found = next(n for n in lost[60:100] if n + 1 not in lost and costs_of(reviews[n]))
    page = visit(replay_of(index.values(), tmp_path), PHONE)

    def assert_at(number, step):
        review = reviews[number]
        expect(page).to_have_url(re.compile(rf"\?game={number}&ask={step}&player=random"))
        expect(page.locator("#counter")).to_have_text(f"Ask {step} of {review.asks}")
        expect(page.locator(".near .name")).to_have_text("random")
        assert_shows(page, [beat for beat in review.beats() if beat.ask == step][-1].scene)

    tap(page, "#find")
    expect(page.locator("#found")).to_have_text("1 to 50 of 200 games.")
    page.select_option("#filter-player", label="random")
    page.select_option("#filter-outcome", "lost")
    expect(page.locator("#found")).to_have_text(f"1 to 50 of {len(lost)} games.")
    tap(page, "#later")
    expect(page.locator("#game-list .number").first).to_have_text(str(lost[50]))
    tap(page, f"#game-list li:nth-child({lost.index(found) - 49}) button")
    assert_at(found, 0)
    costs = costs_of(reviews[found])
    worst = max(costs, key=costs.get)
    tap(page, '#costliest[aria-disabled="false"]')
    assert_at(found, worst)

    page.reload()
    listed = analyse([index[found]], "random", [])[0].players[0].costliest[0]
    better = f"ask hard for {listed.best.split()[0]}, for {100 * listed.cost:.0f} percentage point"
    expect(page.locator(".costs")).to_contain_text(f"Better from the asker's view: {better}")
    page.keyboard.press("n")
    assert_at(lost[lost.index(found) + 1], 0)
    page.go_back()
    assert_at(found, worst)
    page.keyboard.press("f")
    expect(page.locator("#filter-outcome")).to_have_value("lost")
    expect(page.locator('[aria-current="true"] .number')).to_have_text(str(found))
    assert_seen(page, '[aria-current="true"]')


def test_no_address_or_damaged_line_is_a_dead_end(visit, tmp_path):
    games = (bot_record(Rules(ranks=5, hand_size=3), seed) for seed in range(20))
    record = next(each for each in games if each.replay().winners == [1])
    bluffing = Record(Rules.preset("draw_five", must_hold=False), Game(seed=0).deck, [], ["a", "b"])
    page = visit(replay_of([record, None, record, bluffing], tmp_path, Menu()))
    home = page.url.partition("?")[0]

    def assert_at(number, seat="all"):
        expect(page).to_have_url(re.compile(rf"\?game={number}&"))
        expect(page.locator("#game")).to_have_value(str(number))
        expect(page.locator("#seat")).to_have_value(seat)
        expect(page.locator(".seat")).to_have_count(0 if number == 2 else 2)

    for query, reason in [("game=9999", "are 1 to 4"), ("game=1&seat=7&outcome=x", "0 to 1")]:
        page.goto(f"{home}?{query}")
        assert_at(1)
        expect(page.locator("#toast")).to_contain_text(reason)
    page.keyboard.press("n")
    assert_at(3)
    page.goto(f"{home}?game=2&find=medium&outcome=won")
    expect(page.locator("#table")).to_contain_text("line 2")
    assert_at(2)
    page.keyboard.press("n")
    assert_at(3, seat="1")
    page.fill("#game", "4")
    page.keyboard.press("Enter")
    expect(page.locator("#about")).to_have_text("Draw five, 2 players, bluffing")
    expect(page.locator("#coach-policy")).to_have_value("master")


def test_the_review_of_a_game_at_the_table_judges_only_your_own_asks(visit):
    lobby = Lobby(Menu(coach="hard"), Rules(ranks=7, hand_size=4), 0)
    game = lobby.deal(Deal(preset="custom", opponents=["easy"]))
    record = play_out(game.human_game).record()
    page = visit(play_app(lobby), PHONE)
    own, others = (Review(record, seat).differences(load("hard")) for seat in (0, 1))
    page.goto(f"{page.url}replay?game={game.key}&ask={others[0]}")
    costs = costs_of(Review(record, 0))
    assert own
    assert costs
    expect(page.locator("#agreement")).to_contain_text(f"otherwise at {len(own)} of your")
    expect(page.locator("#losses")).to_contain_text(f" asks, {len(costs)} clearly lowered")
    expect(page.locator("#marks span")).to_have_count(len(own))
    expect(page.locator("#chart .cost")).to_have_count(len(costs))
    expect(page.locator("#coming")).to_have_text(re.compile(r"^Next, Otto will [^.]*\. $"))
    chance = chances_through(record)[others[0], 0]
    expect(page.locator("#chances b").first).to_have_text(f"{chance:.0%}")
