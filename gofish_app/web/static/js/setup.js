// The dialog in which a person chooses a table and its opponents.

import { avatar } from "./cards.js";
import { byId, fillSelect, html } from "./dom.js";

const dialog = byId("setup");

export class Setup {
  #menu;
  #table;
  #pickers;

  // `onDeal` gets the choice, and throws if it cannot be dealt.
  constructor(menu, onDeal) {
    this.#menu = menu;
    this.#table = menu.tables.find((table) => table.first);
    this.#pickers = menu.opponents.map((name) => {
      const picker = html("select", { onchange: () => this.#check() });
      fillSelect(picker, menu.policies, name);
      return picker;
    });
    const row = (picker, place) =>
      html("label", {}, avatar(place + 1), html("span", {}, menu.names[place + 1]), picker);
    byId("opponents").replaceChildren(...this.#pickers.map(row));
    const sizes = [...new Set(menu.tables.map((table) => table.players))];
    const presets = new Map(menu.tables.map((table) => [table.preset, table.label]));
    byId("players").replaceChildren(...sizes.map((size) => this.#radio("players", size, size)));
    byId("presets").replaceChildren(...[...presets].map((each) => this.#radio("preset", ...each)));
    byId("cancel-setup").addEventListener("click", () => dialog.close());
    dialog.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.#check()) return;
      try {
        await onDeal({ preset: this.#table.preset, opponents: this.#seated() });
      } catch (error) {
        byId("setup-error").textContent = error.message;
      }
    });
  }

  // Starts from the `last` deal, if there was one.
  open(last) {
    if (last) {
      this.#table = this.#find({ preset: last.preset, players: last.opponents.length + 1 }) ?? this.#table;
      last.opponents.forEach((name, place) => (this.#pickers[place].value = name));
    }
    this.#show();
    if (!dialog.open) dialog.showModal();
  }

  close() {
    dialog.close();
  }

  #find(wanted) {
    return this.#menu.tables.find((table) => Object.keys(wanted).every((key) => table[key] === wanted[key]));
  }

  #radio(field, value, label) {
    const onchange = () => {
      const { preset, players } = this.#table;
      this.#table = this.#find({ preset, players, [field]: value }) ?? this.#find({ [field]: value });
      this.#show();
    };
    return html("label", {}, html("input", { type: "radio", name: field, value, onchange }), label);
  }

  #seated() {
    return this.#pickers.slice(0, this.#table.players - 1).map((picker) => picker.value);
  }

  #show() {
    const table = this.#table;
    for (const radio of dialog.querySelectorAll("[type=radio]")) {
      radio.checked = radio.value === String(table[radio.name]);
    }
    byId("preset-summary").textContent = table.summary;
    this.#pickers.forEach((picker, place) => (picker.parentElement.hidden = place + 1 >= table.players));
    this.#check();
  }

  // Shows and returns the reason why a chosen policy cannot sit at the chosen table.
  #check() {
    const refusal = this.#seated().map((name) => this.#table.refusals[name]).find(Boolean) ?? "";
    byId("setup-error").textContent = refusal;
    byId("deal").setAttribute("aria-disabled", Boolean(refusal));
    return refusal;
  }
}
