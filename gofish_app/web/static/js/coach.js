// The coach beside a game in play.

import { memoryGrid, ratingsGrid } from "./advice.js";
import { byId } from "./dom.js";
import { Adviser } from "./policies.js";
import { get, latestOnly, report } from "./server.js";
import { rememberSwitch } from "./storage.js";

const [memory, odds, policy] = ["show-memory", "show-odds", "show-policy"].map(byId);
const status = byId("coach-status");

export class Coach {
  #game = null;
  #options = [];
  #consult;

  // `onAdvice` is called when there is something new to mark on the table.
  constructor(menu, onAdvice) {
    this.adviser = new Adviser(menu, () => (policy.checked ? this.#refresh() : policy.click()));
    this.#consult = latestOnly({
      queue: () => this.#consulted,
      load: () => this.#load(this.#consulted),
      meanwhile: () => this.#consulted && this.#load(null),
      show: (answer, { isWhole }) => {
        this.#show(answer, isWhole);
        onAdvice();
      },
      fail: (error) => {
        status.textContent = "";
        report(error);
      },
    });
    for (const input of [memory, odds, policy]) rememberSwitch(input, () => this.#refresh());
    addEventListener("reconnected", () => this.#refresh());
  }

  // Give it the game when the person is to move, and null when not: it must not tell what is to come.
  follow(game) {
    if (game === this.#game) return;
    this.#game = game;
    this.#options = [];
    this.#refresh();
  }

  clear() {
    byId("memory").replaceChildren();
    byId("advice").replaceChildren();
  }

  get favourites() {
    return this.#options.filter((option) => option.favourite);
  }

  oddsOf(target, rank) {
    const option = this.#options.find((each) => each.target === target && each.rank === rank);
    return odds.checked ? (option?.odds ?? null) : null;
  }

  get #consulted() {
    return this.#game && policy.checked ? this.adviser.name : null;
  }

  #refresh() {
    byId("coach").classList.add("stale");
    status.textContent = this.#consulted === null ? "" : `${this.adviser.label} is thinking…`;
    this.#consult();
  }

  async #load(adviser) {
    if (!this.#game || !(memory.checked || odds.checked || policy.checked)) return null;
    return get(`games/${this.#game.key}/coach`, { policy: adviser });
  }

  #show(answer, isWhole) {
    const game = this.#game;
    if (isWhole) status.textContent = "";
    const current = answer && answer.revision === game.revision;
    this.#options = current ? answer.advice.options : [];
    byId("memory").hidden = !memory.checked;
    byId("advice").hidden = !odds.checked && !policy.checked;
    if (!current) return;
    const columns = { odds: odds.checked, policy: policy.checked && this.adviser.label };
    byId("memory").replaceChildren(...memoryGrid(answer.memory, game, game.beats.at(-1).scene.books));
    byId("advice").replaceChildren(...ratingsGrid(answer.advice, game, columns));
    byId("coach").classList.remove("stale");
  }
}
