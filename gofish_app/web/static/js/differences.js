// The asks of a game that the coach would hardly ever make.

import { judgedAsks } from "./costs.js";
import { byId, html, setEnabled } from "./dom.js";
import { latestOnly } from "./server.js";

export class Differences {
  #review = null;
  #steps = [];

  // With no `story` there is nothing to review. `ask` requests a part of the game.
  open(story, { name, label }, ask) {
    this.#review = story && { story, ask, name, label };
    this.#show([], story ? `${label} is going through the game…` : "");
    this.#load();
  }

  #load = latestOnly({
    queue: () => this.#review?.name ?? null,
    load: () => this.#review?.ask("differences", { policy: this.#review.name }),
    show: (answer) => {
      if (!answer || answer.note) return this.#show([], "");
      const { label, story } = this.#review;
      this.#show(answer.steps, `${label} would have played otherwise at ${answer.steps.length} of ${judgedAsks(story)}.`);
    },
    fail: (error) => this.#show([], error.message),
  });

  #show(steps, words) {
    this.#steps = steps;
    byId("agreement").textContent = words;
    byId("marks").replaceChildren(...steps.map((each) => html("span", { "--at": each / this.#review.story.asks })));
    setEnabled(byId("difference"), steps.length > 0);
  }

  // The next difference, or the first after the last.
  after = (step) => this.#steps.find((each) => each > step) ?? this.#steps[0];
}
