// The dialog in which a person chooses the rules and the opponents.

import { avatar } from "./cards.js";
import { byId, html } from "./dom.js";
import { offerPolicies } from "./policies.js";

const dialog = byId("setup");
const [bluffing, noRefills, firstOut, emptyPond] = ["bluffing", "no-refills", "first-out", "empty-pond"].map(byId);
const ENDINGS = [firstOut, emptyPond];
const GO_AGAIN = { hit_or_lucky: "Hit or lucky draw", hit: "Hit only", never: "Never" };

const houseRules = ({ must_hold, ends, go_again, refills }) => ({ must_hold, ends, go_again, refills });
const chosenEnding = () => ENDINGS.filter((box) => box.checked).map((box) => box.value).join("_or_") || "all_books";

export class Setup {
  #policies;
  #ruleSets;
  #rules;
  #pickers;

  // `onDeal` gets the choice, and throws if it cannot be dealt.
  constructor(menu, onDeal) {
    this.#policies = menu.policies;
    this.#ruleSets = menu.rule_sets;
    this.#rules = this.#ruleSets.find((rules) => rules.first);
    this.#pickers = menu.opponents.map((name) => {
      const picker = html("select", { onchange: () => this.#check() });
      offerPolicies(picker, menu.policies, {}, name);
      return picker;
    });
    const row = (picker, place) =>
      html("label", {}, avatar(place + 1), html("span", {}, menu.names[place + 1]), picker);
    byId("opponents").replaceChildren(...this.#pickers.map(row));
    const sizes = [...new Set(this.#ruleSets.map((rules) => rules.players))];
    const presets = new Map(this.#ruleSets.map((rules) => [rules.preset, rules.label]));
    byId("players").replaceChildren(...sizes.map((size) => this.#radio("players", size, size)));
    byId("presets").replaceChildren(...[...presets].map((each) => this.#radio("preset", ...each)));
    byId("go-again").replaceChildren(...Object.entries(GO_AGAIN).map((each) => this.#radio("go_again", ...each)));
    bluffing.addEventListener("change", () => this.#change({ must_hold: !bluffing.checked }));
    noRefills.addEventListener("change", () => this.#change({ refills: !noRefills.checked }));
    for (const box of ENDINGS) box.addEventListener("change", () => this.#change({ ends: chosenEnding() }));
    byId("cancel-setup").addEventListener("click", () => dialog.close());
    dialog.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.#check()) return;
      try {
        await onDeal({ preset: this.#rules.preset, ...houseRules(this.#rules), opponents: this.#seated() });
      } catch (error) {
        byId("setup-error").textContent = error.message;
      }
    });
  }

  // Starts from the `last` deal, if there was one. `notice` says why it opens, if not by a click.
  open(last, notice) {
    if (last) {
      const { opponents, ...rules } = last;
      this.#rules = this.#find({ ...rules, players: opponents.length + 1 }) ?? this.#rules;
      opponents.forEach((name, place) => (this.#pickers[place].value = name));
    }
    this.#show();
    if (notice) byId("setup-error").textContent = notice;
    if (!dialog.open) dialog.showModal();
  }

  close() {
    dialog.close();
  }

  #find(wanted) {
    return this.#ruleSets.find((rules) => Object.keys(wanted).every((key) => rules[key] === wanted[key]));
  }

  // Custom rules are for one number of players, so either choice may have to change the other.
  // If they deal every card, they and an ending on an empty pond also rule each other out.
  #change(fields) {
    const { preset, players } = this.#rules;
    const wanted = { ...houseRules(this.#rules), ...fields };
    this.#rules = this.#find({ preset, players, ...wanted }) ?? this.#find(wanted) ?? this.#find(fields);
    this.#show();
  }

  #radio(field, value, label) {
    const onchange = () => this.#change({ [field]: value });
    return html("label", {}, html("input", { type: "radio", name: field, value, onchange }), label);
  }

  #seated() {
    return this.#pickers.slice(0, this.#rules.players - 1).map((picker) => picker.value);
  }

  #show() {
    const rules = this.#rules;
    for (const radio of dialog.querySelectorAll("[type=radio]")) {
      radio.checked = radio.value === String(rules[radio.name]);
    }
    bluffing.checked = !rules.must_hold;
    noRefills.checked = !rules.refills;
    for (const box of ENDINGS) box.checked = rules.ends.includes(box.value);
    byId("preset-summary").textContent = rules.summary;
    this.#pickers.forEach((picker, place) => {
      picker.parentElement.hidden = place + 1 >= rules.players;
      offerPolicies(picker, this.#policies, rules.refusals, picker.value);
    });
    this.#check();
  }

  // Shows and returns the reason why a chosen policy cannot play under the chosen rules.
  #check() {
    const refusal = this.#seated().map((name) => this.#rules.refusals[name]).find(Boolean) ?? "";
    byId("setup-error").textContent = refusal;
    byId("deal").setAttribute("aria-disabled", Boolean(refusal));
    return refusal;
  }
}
