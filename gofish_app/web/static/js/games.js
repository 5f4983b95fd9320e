// The list of a file's games, with their results, by player and outcome.

import { byId, fillSelect, html, keepingEnd, setEnabled } from "./dom.js";
import { get, latestOnly, report } from "./server.js";

const ANY = "any";
// A name may be any text at all, "any" too.
const NAMED = "named:";
const OUTCOMES = { [ANY]: "Any", won: "Won", tied: "Tied", lost: "Lost", unfinished: "Unfinished" };
const [playerPicker, outcomePicker] = ["filter-player", "filter-outcome"].map(byId);

const inFigures = (number) => number.toLocaleString("en");

export class GameList {
  #start = 1;
  #page = null;
  #current = null;

  // `onChoice` gets a game's number, and the player of the filter if there is one.
  constructor(count, onChoice) {
    Object.assign(this, { count, onChoice });
    this.#offer([]);
    fillSelect(outcomePicker, Object.entries(OUTCOMES).map(([name, label]) => ({ name, label })), ANY);
    for (const picker of [playerPicker, outcomePicker]) {
      picker.addEventListener("change", () => {
        // Only somebody can have won or lost.
        if (picker === playerPicker && this.#player() === null) outcomePicker.value = ANY;
        if (["won", "lost"].includes(outcomePicker.value) && this.#player() === null) playerPicker.selectedIndex = 1;
        this.#turnTo(1);
      });
    }
    byId("earlier").addEventListener("click", () => this.#page?.page_before && this.#turnTo(this.#page.page_before));
    byId("later").addEventListener("click", () => this.#hasLater() && this.#turnTo(this.#page.entries.at(-1).number + 1));
  }

  show(current) {
    this.#current = current;
    byId("games").showModal();
    this.#load();
  }

  // Opens the game of the list that follows `current`, or with a `direction` of -1 comes before it.
  async step(current, direction) {
    const start = direction > 0 ? current + 1 : current;
    for (;;) {
      const { entries, last_skipped, listed } = await this.#look(start);
      const number = direction > 0 ? entries[0]?.number : listed >= current && last_skipped;
      if (number) return this.onChoice(number, this.#player());
      if (listed >= (direction > 0 ? this.count : current)) {
        return report(new Error(`The list has no ${direction > 0 ? "later" : "earlier"} game.`));
      }
    }
  }

  #player = () => (playerPicker.value.startsWith(NAMED) ? playerPicker.value.slice(NAMED.length) : null);

  #look(start) {
    const outcome = outcomePicker.value === ANY ? null : outcomePicker.value;
    return get("index/games", { player: this.#player(), outcome, start });
  }

  #hasLater = () => Boolean(this.#page) && this.#page.skipped + this.#page.entries.length < this.#page.matches;

  #turnTo(start) {
    this.#start = start;
    byId("game-list").scrollTop = 0;
    this.#load();
  }

  #load = latestOnly({
    load: () => this.#look(this.#start),
    show: (page) => {
      this.#show(page);
      if (page.listed < this.count && byId("games").open) this.#load();
    },
    fail: (error) => (byId("found").textContent = error.message),
  });

  #offer(players) {
    const choices = players.map(({ name, label }) => ({ name: NAMED + name, label }));
    fillSelect(playerPicker, [{ name: ANY, label: "Anyone" }, ...choices], playerPicker.value || ANY);
  }

  #show(page) {
    const { entries, matches, listed, skipped, players } = page;
    // Left alone while a long file is read, since making them anew would take the focus.
    if (players.length !== playerPicker.length - 1) this.#offer(players);
    const shown = JSON.stringify([entries, this.#current]);
    if (shown !== this.shown) byId("game-list").replaceChildren(...entries.map((entry) => this.#row(entry)));
    this.shown = shown;
    this.#page = page;
    const span = entries.length ? `${inFigures(skipped + 1)} to ${inFigures(skipped + entries.length)} of ` : "";
    const reading = listed < this.count ? ` so far: ${Math.floor((100 * listed) / this.count)}% of the file is read` : "";
    byId("found").textContent = `${span}${inFigures(matches)} ${matches === 1 ? "game" : "games"}${reading}.`;
    setEnabled(byId("earlier"), skipped > 0);
    setEnabled(byId("later"), this.#hasLater());
  }

  #row({ number, names, books, winners }) {
    const score = (name, seat) =>
      html(
        "span",
        { class: winners.includes(seat) ? "score winner" : "score" },
        keepingEnd("span", name),
        html("span", {}, books[seat]),
        winners.includes(seat) && html("span", {}, winners.length > 1 ? "tied" : "won"),
      );
    const remark = names.length ? !winners.length && "unfinished" : "This line is damaged.";
    const open = () => this.onChoice(number, this.#player());
    return html(
      "li",
      {},
      html(
        "button",
        { "aria-current": number === this.#current, onclick: open },
        html("span", { class: "number" }, inFigures(number)),
        html("span", { class: "scores" }, names.map(score), remark && html("span", { class: "hint" }, remark)),
      ),
    );
  }
}
