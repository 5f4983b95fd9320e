// What decided a game: each seat's chance of winning, what each ask cost, and how much was luck.

import { byId, countOf, html, keepingEnd, percent, setEnabled, svg } from "./dom.js";
import { report } from "./server.js";

const [WIDTH, HEIGHT, EDGE] = [1000, 100, 4];
// The cost whose bar is as high as the chart.
const FULL_BAR = 0.12;
const JUDGES = { network: "Master's critic", playouts: "playouts of Hard" };

const signed = (points) => (points === 0 ? "0" : `${points > 0 ? "+" : "−"}${Math.abs(points)}`);

export class Verdict {
  #game = null;

  // `onCosts` is called whenever more of them are known.
  constructor({ onCosts, onPick }) {
    this.onCosts = onCosts;
    byId("chart").addEventListener("click", ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      if (this.#game) onPick(Math.round(((clientX - left) / width) * this.#game.story.asks));
    });
  }

  clear() {
    this.#game = null;
    for (const id of ["chart", "chances", "account", "rating-status"]) byId(id).replaceChildren();
    setEnabled(byId("costliest"), false);
  }

  // `subject` is the seat that the account is of, or null. `ask` requests a part of the game.
  open(story, subject, ask) {
    const game = { story, subject, course: null, costs: new Map(), isRated: false, step: 0 };
    this.#game = game;
    byId("rating-status").textContent = "Rating the asks…";
    game.loaded = this.#load(game, ask).catch((error) => {
      if (game !== this.#game) return;
      byId("rating-status").replaceChildren();
      report(error);
    });
  }

  async #load(game, ask) {
    game.course = await ask("course");
    for (let start = 0; start !== null && game === this.#game; ) {
      this.#draw();
      const { costs, next, most_rated } = await ask("costs", { start });
      for (const cost of costs) game.costs.set(cost.step, cost);
      Object.assign(game, { isRated: next === null, mostRated: most_rated });
      if (game === this.#game) this.onCosts();
      start = next;
    }
    if (game !== this.#game) return;
    byId("rating-status").replaceChildren();
    this.#draw();
  }

  costAt = (step) => this.#game?.costs.get(step);

  #ownCosts() {
    const { costs, subject } = this.#game;
    return [...costs.values()].filter(({ seat }) => subject === null || seat === subject);
  }

  // The costliest ask's step, or the next costliest's if `step` is one that this has led to.
  // It waits for the last rating, and gives undefined if another game is opened meanwhile.
  async costliest(step) {
    const game = this.#game;
    await game?.loaded;
    if (!game || game !== this.#game) return undefined;
    const ranked = this.#ownCosts().sort((one, other) => other.cost - one.cost).map((cost) => cost.step);
    game.ledTo = ranked[game.ledTo === step ? ranked.indexOf(step) + 1 : 0] ?? ranked[0];
    return game.ledTo;
  }

  showStep(step) {
    const game = this.#game;
    if (!game) return;
    game.step = step;
    if (!game.course) return;
    for (const name of ["x1", "x2"]) byId("chart").lastChild?.setAttribute(name, this.#x(step));
    const item = (chance, seat) => html("li", { class: `seat-${seat}` }, keepingEnd("span", game.story.names[seat]), html("b", {}, percent(chance)));
    byId("chances").replaceChildren(...game.course.chances[step].map(item));
  }

  #x = (step) => (WIDTH * step) / Math.max(this.#game.story.asks, 1);

  #draw() {
    const { story, subject, course, isRated, step } = this.#game;
    const y = (chance) => HEIGHT - EDGE - (HEIGHT - 2 * EDGE) * chance;
    const line = (_, seat) =>
      svg("polyline", {
        class: `seat-${seat}${[null, seat].includes(subject) ? "" : " faint"}`,
        points: course.chances.map((chances, at) => `${this.#x(at)},${y(chances[seat])}`).join(" "),
      });
    const bar = ({ step: at, cost }) => {
      const [width, height] = [Math.min(this.#x(0.7), 10), HEIGHT * Math.min(cost / FULL_BAR, 1)];
      return svg("rect", { class: "cost", x: this.#x(at) - width / 2, y: HEIGHT - height, width, height });
    };
    const par = y(1 / story.names.length);
    byId("chart").replaceChildren(
      svg("line", { class: "par", x2: WIDTH, y1: par, y2: par }),
      ...this.#ownCosts().map(bar),
      ...story.names.map(line),
      svg("line", { class: "cursor", y2: HEIGHT }),
    );
    this.showStep(step);
    setEnabled(byId("costliest"), isRated && this.#ownCosts().length > 0);
    if (isRated) byId("account").replaceChildren(...this.#account());
  }

  #account() {
    const { story, subject, course, mostRated } = this.#game;
    const unrated = story.asks > mostRated ? ` Only the first ${mostRated} asks are rated.` : "";
    const method = `Estimates, by ${JUDGES[course.judge]}. The chances take all hands as open, and a cost only the asker's.${unrated}`;
    if (subject === null) return [html("p", { class: "hint" }, `Take a player's view to split its result into luck and play. ${method}`)];
    const inPoints = (share) => Math.round(100 * share);
    const [par, end] = [1 / story.names.length, course.chances.at(-1)[subject]].map(inPoints);
    const [deal, draws] = [course.luck_of_deal[subject], course.luck_of_draws[subject]].map(inPoints);
    const costs = this.#ownCosts();
    const play = -inPoints(Math.max(costs.reduce((sum, { fair_cost }) => sum + fair_cost, 0), 0));
    const [who, whose] = subject === story.you ? ["You", "your"] : [story.names[subject], "its"];
    const rows = [
      ["Luck of the deal", deal],
      ["Luck of everyone's draws", draws],
      [`Play: ${whose} ${countOf(costs.length, "ask")}, beside the best`, play],
      ["The rest: guesses, and others' play", end - par - deal - draws - play],
    ];
    const row = ([words, points]) => html("tr", {}, html("th", { scope: "row" }, words), html("td", {}, signed(points)));
    return [
      html("table", { class: "account" }, html("caption", {}, `${who} went from ${par}% to ${end}% of the win:`), html("tbody", {}, rows.map(row))),
      html("p", { class: "hint" }, method),
    ];
  }
}
