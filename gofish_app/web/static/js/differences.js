// The asks of a game at which the coach would have played otherwise, and what each of them cost.

import { byId, countOf, html, setEnabled } from "./dom.js";
import { latestOnly } from "./server.js";

export class Differences {
  #review = null;

  // `onCosts` gets the costs by step, whenever they change.
  constructor(onCosts) {
    this.onCosts = onCosts;
  }

  // With no `story` there is nothing to review. `ask` requests a part of the game.
  open(story, adviser, ask) {
    const review = story && { story, ask, name: adviser.name, label: adviser.label, steps: [], costs: new Map() };
    this.#review = review;
    this.#show([], story ? `${adviser.label} is going through the game…` : "");
    setEnabled(byId("costliest"), false);
    this.onCosts(new Map());
    this.loaded = this.#load().then(() => this.rated);
  }

  #load = latestOnly({
    queue: () => this.#review?.name ?? null,
    load: () => this.#review?.ask("differences", { policy: this.#review.name }),
    show: (answer) => {
      if (!answer) return;
      if (answer.note) return this.#show([], "");
      const review = Object.assign(this.#review, { steps: answer.steps });
      this.rated = this.#rate(review).catch((error) => review === this.#review && this.#show(review.steps, error.message));
    },
    fail: (error) => this.#show([], error.message),
  });

  async #rate(review) {
    const { story, ask, name, label, steps, costs } = review;
    const { subject, you, names, beats, most_rated } = story;
    const asks = countOf(beats.filter((beat) => beat.kind === "ask" && [null, beat.seat].includes(subject)).length, "ask");
    const whose = subject === null ? `all players’ ${asks}` : subject === you ? `your ${asks}` : `the ${asks} of ${names[subject]}`;
    const tally = `${label} would have played otherwise at ${steps.length} of ${whose}.`;
    const rated = steps.filter((step) => step < most_rated);
    this.#show(steps, `${tally} Rating them…`);
    for (const step of rated) {
      const { cost } = await ask(`costs/${step}`, { policy: name });
      if (review !== this.#review) return;
      if (cost) this.onCosts(costs.set(step, cost));
    }
    const among = rated.length < steps.length ? `the first ${rated.length}` : "those";
    const clear = ` Of ${among}, ${costs.size || "none"} clearly lowered the chance of winning.`;
    this.#show(steps, rated.length ? tally + clear : tally);
    setEnabled(byId("costliest"), costs.size > 0);
  }

  #show(steps, words) {
    byId("agreement").textContent = words;
    byId("marks").replaceChildren(...steps.map((each) => html("span", { "--at": each / this.#review.story.asks })));
    setEnabled(byId("difference"), steps.length > 0);
  }

  costAt = (step) => this.#review?.costs.get(step);

  // The next difference, or the first after the last.
  after = (step) => this.#review?.steps.find((each) => each > step) ?? this.#review?.steps[0];

  // The costliest ask's step, or the next costliest's if `step` is one that this has led to.
  // It waits for the last rating, and gives undefined if another game is opened meanwhile.
  async costliest(step) {
    const review = this.#review;
    await this.loaded;
    if (!review || review !== this.#review) return undefined;
    const ranked = [...review.costs].sort(([, one], [, other]) => other.points - one.points).map(([at]) => at);
    review.ledTo = ranked[review.ledTo === step ? ranked.indexOf(step) + 1 : 0] ?? ranked[0];
    return review.ledTo;
  }
}
