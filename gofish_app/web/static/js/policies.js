// Menus of policies, which mark those that cannot play under the rules at hand.

import { byId, fillSelect } from "./dom.js";
import { thisTab } from "./storage.js";

// `refusals` has the reason of each policy that cannot play.
export function offerPolicies(picker, policies, refusals, chosen) {
  const mark = ({ name, label }) => ({ name, label: Object.hasOwn(refusals, name) ? `${label} (cannot play)` : label });
  fillSelect(picker, policies.map(mark), chosen);
  for (const option of picker.options) {
    option.disabled = Object.hasOwn(refusals, option.value);
    if (option.disabled) option.title = refusals[option.value];
  }
}

// Who gives advice: the person's choice or else the first of `coaches`, if it can play the game.
export class Adviser {
  #picker = byId("coach-policy");

  constructor({ policies, coaches }, onChange) {
    Object.assign(this, { policies, coaches });
    // Only in this tab, and only while `--coach` names the same policy: a new flag wins.
    const kept = thisTab.get("adviser");
    if (kept?.offered === coaches[0] && policies.some(({ name }) => name === kept.chosen)) this.chosen = kept.chosen;
    this.#picker.addEventListener("change", () => {
      this.chosen = this.name;
      thisTab.set("adviser", { offered: coaches[0], chosen: this.chosen });
      onChange();
    });
    this.fit({});
  }

  fit(refusals) {
    const able = [this.chosen, ...this.coaches].find((name) => name && !Object.hasOwn(refusals, name));
    offerPolicies(this.#picker, this.policies, refusals, able);
  }

  get name() {
    return this.#picker.value;
  }

  get label() {
    return this.#picker.selectedOptions[0].text;
  }
}
