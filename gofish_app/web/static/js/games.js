// The list of a file's games, with their results, by player and outcome.

import { byId, countOf, fillSelect, html, keepingEnd, setEnabled } from "./dom.js";
import { get, latestOnly, report } from "./server.js";

const ANY = "any";
// A name may be any text at all, "any" too.
const NAMED = "named:";
const OUTCOMES = { [ANY]: "Any", won: "Won", tied: "Tied", lost: "Lost", unfinished: "Unfinished" };
// Only somebody can have won or lost.
const PERSONAL = ["won", "lost"];
const [playerPicker, outcomePicker] = ["filter-player", "filter-outcome"].map(byId);

const inFigures = (number) => number.toLocaleString("en");

export class GameList {
  // Null stands for any player, and for any outcome.
  filter = { player: null, outcome: null };
  #at = 1;
  #page = null;
  #current = null;
  #players = [];

  // `onChoice` gets a game's number, and the seat of the filter's player if there is one.
  constructor(count, { onChoice, onFilter }) {
    Object.assign(this, { count, onChoice });
    for (const picker of [playerPicker, outcomePicker]) {
      picker.addEventListener("change", () => {
        let player = playerPicker.value === ANY ? null : playerPicker.value.slice(NAMED.length);
        if (picker === outcomePicker && PERSONAL.includes(picker.value)) player ??= this.#players[0]?.name ?? null;
        this.setFilter({ player, outcome: outcomePicker.value });
        onFilter();
        this.#turnTo(1);
      });
    }
    for (const id of ["earlier", "later"]) byId(id).addEventListener("click", () => this.#page?.[id] && this.#turnTo(this.#page[id]));
  }

  // An address may hold anything, so an outcome that makes no sense is dropped.
  setFilter({ player = null, outcome = null } = {}) {
    const fits = outcome !== ANY && Object.hasOwn(OUTCOMES, outcome) && (player !== null || !PERSONAL.includes(outcome));
    this.filter = { player, outcome: fits ? outcome : null };
    this.#showFilter();
  }

  show(current) {
    this.#current = current;
    this.shown = null;
    byId("games").showModal();
    this.#turnTo(current);
  }

  // Opens the game of the list that follows `current`, or with a `direction` of -1 comes before it.
  async step(current, direction) {
    for (;;) {
      const { previous, next, listed } = await this.#look(current);
      const entry = direction > 0 ? next : listed >= current && previous;
      if (entry) return this.#choose(entry);
      if (listed >= (direction > 0 ? this.count : current)) {
        return report(new Error(`The list has no ${direction > 0 ? "later" : "earlier"} game.`));
      }
    }
  }

  #choose = ({ number, seat }) => this.onChoice(number, seat === null ? {} : { player: null, seat });

  #look = (at) => get("index/games", { ...this.filter, at });

  #turnTo(at) {
    this.#at = at;
    this.#load();
  }

  #load = latestOnly({
    load: () => this.#look(this.#at),
    show: (page) => {
      this.#show(page);
      if (page.listed < this.count && byId("games").open) this.#load();
    },
    fail: (error) => (byId("found").textContent = error.message),
  });

  #showFilter() {
    const { player, outcome } = this.filter;
    const isOffered = player === null || this.#players.some(({ name }) => name === player);
    const players = isOffered ? this.#players : [...this.#players, { name: player, label: player }];
    const choices = players.map(({ name, label }) => ({ name: NAMED + name, label }));
    fillSelect(playerPicker, [{ name: ANY, label: "Anyone" }, ...choices], player === null ? ANY : NAMED + player);
    fillSelect(outcomePicker, Object.entries(OUTCOMES).map(([name, label]) => ({ name, label })), outcome ?? ANY);
  }

  #show(page) {
    const { entries, matches, listed, skipped, players } = page;
    // Left alone while a long file is read, since making them anew would take the focus.
    if (players.length !== this.#players.length) {
      this.#players = players;
      this.#showFilter();
    }
    const shown = JSON.stringify(entries);
    if (shown !== this.shown) this.#showRows(entries);
    this.shown = shown;
    this.#page = page;
    const span = entries.length ? `${inFigures(skipped + 1)} to ${inFigures(skipped + entries.length)} of ` : "";
    const reading = listed < this.count ? ` so far: ${Math.floor((100 * listed) / this.count)}% of the file is read` : "";
    byId("found").textContent = `${span}${inFigures(matches)} ${matches === 1 ? "game" : "games"}${reading}.`;
    for (const id of ["earlier", "later"]) setEnabled(byId(id), page[id] !== null);
  }

  #showRows(entries) {
    const list = byId("game-list");
    list.replaceChildren(...entries.map((entry) => this.#row(entry)));
    list.scrollTop = 0;
    if (this.#at !== this.#current) return;
    const place = entries.findIndex(({ number }) => number >= this.#current);
    [...list.children].at(place)?.scrollIntoView({ block: "center" });
  }

  #row(entry) {
    const { number, names, books, winners } = entry;
    const score = (name, seat) =>
      html(
        "span",
        { class: winners.includes(seat) ? "score winner" : "score" },
        keepingEnd("span", name),
        html("span", { class: "result-words" }, countOf(books[seat], "book"), winners.includes(seat) && (winners.length > 1 ? ", tied" : ", won")),
      );
    const remark = names.length ? !winners.length && "unfinished" : "This line is damaged.";
    return html(
      "li",
      {},
      html(
        "button",
        { "aria-current": number === this.#current, onclick: () => this.#choose(entry) },
        html("span", { class: "number" }, inFigures(number)),
        html("span", { class: "scores" }, names.map(score), remark && html("span", { class: "hint" }, remark)),
      ),
    );
  }
}
