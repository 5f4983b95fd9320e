// The playing page.

import { Coach } from "./coach.js";
import { byId, setEnabled } from "./dom.js";
import { onKeys } from "./input.js";
import { Round } from "./round.js";
import { get, post, report } from "./server.js";
import { Setup } from "./setup.js";
import { thisTab } from "./storage.js";
import { Table } from "./table.js";

async function start() {
  const menu = await get("menu");
  const coach = new Coach(menu, () => round?.render());
  const setup = new Setup(menu, deal);
  let round = null;
  let dealing = false;

  function sitDown(game, told) {
    round?.leave();
    setup.close();
    document.activeElement.blur();
    byId("rules-summary").textContent = `At this table: ${game.summary}`;
    for (const line of document.querySelectorAll("[data-must-hold]")) {
      line.hidden = line.dataset.mustHold !== String(game.deal.must_hold);
    }
    for (const words of document.querySelectorAll("[data-go-again]")) {
      words.hidden = !words.dataset.goAgain.split(" ").includes(game.deal.go_again);
    }
    coach.adviser.fit(game.refusals);
    round = new Round(game, told, coach, () => deal(game.deal).catch(report));
  }

  async function deal(choice) {
    if (dealing) return;
    dealing = true;
    const button = byId(byId("setup").open ? "deal" : "new-round");
    const label = button.textContent;
    button.textContent = "Dealing…";
    setEnabled(button, false);
    try {
      sitDown(await post("games", choice), 0);
    } finally {
      dealing = false;
      button.textContent = label;
      setEnabled(button, true);
    }
  }

  const showHelp = () => byId("help").showModal();
  byId("show-help").addEventListener("click", showHelp);
  byId("new-game").addEventListener("click", () => setup.open(round?.game.deal));
  byId("undo").addEventListener("click", () => round?.undo());
  // A key that is held down must not ask, or take back, again and again.
  const once = (action) => (event) => !event.repeat && round !== null && action();
  onKeys({
    1: once(() => round.press(1)),
    2: once(() => round.press(2)),
    3: once(() => round.press(3)),
    d: once(() => round.draw()),
    " ": once(() => round.draw()),
    s: once(() => round.skip()),
    u: once(() => round.undo()),
    ArrowLeft: () => round?.pickNeighbour(-1),
    ArrowRight: () => round?.pickNeighbour(1),
    "?": showHelp,
  });

  const kept = thisTab.get("game");
  let notice = null;
  try {
    const game = kept && (await get(`games/${kept.key}`));
    if (game) return sitDown(game, game.revision === kept.revision ? kept.told : Infinity);
  } catch (error) {
    notice = `Your game could not be reloaded. ${error.message}`;
    if (error.status === 404) thisTab.set("game", null);
  }
  showEmptyTable(menu.names);
  setup.open(null, notice);
}

function showEmptyTable(names) {
  const table = new Table(byId("table"), { names, ranks: [], near: 0 });
  const each = (value) => names.map(() => value);
  table.show({ hands: each([]), hand_sizes: each(0), books: each([]), pond: 52 });
  byId("prompt").textContent = "Choose New game to deal.";
}

start().catch((error) => {
  byId("prompt").textContent = "The table could not be set.";
  report(error);
  addEventListener("reconnected", () => location.reload());
});
