// The coach beside a game in play.

import { adviceTable, memoryTable } from "./advice.js";
import { byId, fillSelect } from "./dom.js";
import { get, latestOnly } from "./server.js";
import { rememberSwitch } from "./storage.js";

const [memory, odds, policy] = ["show-memory", "show-odds", "show-policy"].map(byId);
const picker = byId("coach-policy");

export class Coach {
  #game = null;
  #options = [];
  #refresh;

  // `onAdvice` is called when there is something new to mark on the table.
  constructor({ policies, coach }, onAdvice) {
    fillSelect(picker, policies, coach);
    this.#refresh = latestOnly(
      () => this.#load(),
      (answer) => {
        this.#show(answer);
        onAdvice();
      },
    );
    for (const input of [memory, odds, policy]) rememberSwitch(input, this.#refresh);
    picker.addEventListener("change", () => policy.checked ? this.#refresh() : policy.click());
  }

  // Give it the game when the person is to move, and null when not: it must not tell what is to come.
  follow(game) {
    if (game === this.#game) return;
    this.#game = game;
    this.#options = [];
    byId("coach").classList.add("stale");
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

  async #load() {
    if (!this.#game || !(memory.checked || odds.checked || policy.checked)) return null;
    return get(`games/${this.#game.key}/coach`, { policy: policy.checked ? picker.value : null });
  }

  #show(answer) {
    const game = this.#game;
    const current = answer && answer.revision === game.revision;
    this.#options = current ? answer.advice.options : [];
    byId("memory").hidden = !memory.checked;
    byId("advice").hidden = !odds.checked && !policy.checked;
    if (!current) return;
    const columns = { odds: odds.checked, policy: policy.checked && picker.selectedOptions[0].text };
    byId("memory").replaceChildren(...memoryTable(answer.memory, game, game.beats.at(-1).scene.books));
    byId("advice").replaceChildren(...adviceTable(answer.advice, game, columns));
    byId("coach").classList.remove("stale");
  }
}
