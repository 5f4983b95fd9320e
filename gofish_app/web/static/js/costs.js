// What each ask of a game cost. It is the same whoever coaches.

import { byId, countOf, setEnabled } from "./dom.js";

// "your 22 asks", for those asks of the story that are judged.
export function judgedAsks({ subject, you, names, beats }) {
  const asks = countOf(beats.filter((beat) => beat.kind === "ask" && [null, beat.seat].includes(subject)).length, "ask");
  return subject === null ? `all players’ ${asks}` : subject === you ? `your ${asks}` : `the ${asks} of ${names[subject]}`;
}

export class Costs {
  #costs = new Map();
  #rated = null;
  #ledTo = null;

  // `onChange` gets the costs by step, as shares of a win.
  constructor(onChange) {
    this.onChange = onChange;
  }

  clear() {
    this.#costs = new Map();
    this.#ledTo = null;
    byId("losses").textContent = "";
    setEnabled(byId("costliest"), false);
  }

  // `ask` requests a part of the game.
  open(story, ask) {
    const costs = this.#costs;
    this.#rated = this.#rate(story, ask, costs).catch((error) => {
      if (costs === this.#costs) byId("losses").textContent = error.message;
    });
  }

  async #rate(story, ask, costs) {
    byId("losses").textContent = "Rating the asks…";
    for (const step of story.rated) {
      const { cost } = await ask(`costs/${step}`);
      if (costs !== this.#costs) return;
      if (cost) this.onChange(costs.set(step, cost));
    }
    const limit = story.asks > story.most_rated ? ` Only the game’s first ${story.most_rated} are rated.` : "";
    byId("losses").textContent = `Of ${judgedAsks(story)}, ${costs.size || "none"} clearly lowered the chance of winning.${limit}`;
    setEnabled(byId("costliest"), costs.size > 0);
  }

  // The costliest ask's step, or the next costliest's if `step` is one that this has led to.
  // It waits for the last rating, and gives undefined if another game is opened meanwhile.
  async costliest(step) {
    const costs = this.#costs;
    await this.#rated;
    if (costs !== this.#costs) return undefined;
    const ranked = [...costs].sort(([, one], [, other]) => other - one).map(([at]) => at);
    this.#ledTo = ranked[this.#ledTo === step ? ranked.indexOf(step) + 1 : 0] ?? ranked[0];
    return this.#ledTo;
  }
}
