// Each seat's chance of winning through a game, and a bar at each ask that cost some of it.

import { byId, html, keepingEnd, percent, svg } from "./dom.js";
import { report } from "./server.js";

const [WIDTH, HEIGHT, EDGE] = [1000, 100, 4];
// So that the bar of a small cost can be seen at all.
const SHORTEST_BAR = 6;

export class Chart {
  #game = null;

  // `onPick` gets the step that is clicked.
  constructor(onPick) {
    byId("chart").addEventListener("click", ({ clientX, currentTarget }) => {
      const { left, width } = currentTarget.getBoundingClientRect();
      if (this.#game) onPick(Math.round(((clientX - left) / width) * this.#game.story.asks));
    });
  }

  clear() {
    this.#game = null;
    for (const id of ["chart", "chances"]) byId(id).replaceChildren();
  }

  // `request` is the promise of the game's chances.
  async open(story, request) {
    const game = (this.#game = { story, chances: null, costs: new Map(), step: 0 });
    const answer = await request.catch((error) => game === this.#game && report(error));
    if (!answer || game !== this.#game) return;
    game.chances = answer.chances;
    this.#draw();
  }

  showCosts(costs) {
    if (!this.#game) return;
    this.#game.costs = costs;
    this.#draw();
  }

  showStep(step) {
    const game = this.#game;
    if (!game) return;
    game.step = step;
    if (!game.chances) return;
    for (const name of ["x1", "x2"]) byId("chart").lastChild.setAttribute(name, this.#x(step));
    const item = (chance, seat) => html("li", { class: `seat-${seat}` }, keepingEnd("span", game.story.names[seat]), html("b", {}, percent(chance)));
    byId("chances").replaceChildren(...game.chances[step].map(item));
  }

  #x = (step) => (WIDTH * step) / Math.max(this.#game.story.asks, 1);

  #draw() {
    const { story, chances, costs, step } = this.#game;
    if (!chances) return;
    const y = (chance) => HEIGHT - EDGE - (HEIGHT - 2 * EDGE) * chance;
    const line = (_, seat) =>
      svg("polyline", {
        class: `seat-${seat}${[null, seat].includes(story.subject) ? "" : " faint"}`,
        points: chances.map((each, at) => `${this.#x(at)},${y(each[seat])}`).join(" "),
      });
    // On the scale of the lines.
    const bar = ([at, cost]) => {
      const [width, top] = [Math.min(this.#x(0.7), 10), Math.min(y(cost), HEIGHT - SHORTEST_BAR)];
      return svg("rect", { class: "cost", x: this.#x(at) - width / 2, y: top, width, height: HEIGHT - top });
    };
    const par = y(1 / story.names.length);
    byId("chart").replaceChildren(
      svg("line", { class: "par", x2: WIDTH, y1: par, y2: par }),
      ...[...costs].map(bar),
      ...story.names.map(line),
      svg("line", { class: "cursor", y2: HEIGHT }),
    );
    this.showStep(step);
  }
}
