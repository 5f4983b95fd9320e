// The strip under the table: what to do now, and the buttons that do it.

import { byId, html, percent, setEnabled } from "./dom.js";

export class Tray {
  #askButtons;

  constructor(names, { onSeat, onPond, onSkip }) {
    const button = (id, key, label, onclick, kind = "primary") =>
      html(
        "button",
        { id, class: kind, "aria-keyshortcuts": key, onclick },
        html("kbd", { "aria-hidden": true }, key),
        html("span", {}, label),
        html("small"),
      );
    this.#askButtons = names.slice(1).map((name, place) => {
      const seat = place + 1;
      return button(`ask-${seat}`, String(seat), `Ask ${name}`, () => onSeat(seat));
    });
    this.fish = button("go-fish", "1", "Go Fish", () => onSeat(null));
    this.draw = button("draw", "D", "Draw a card", onPond);
    this.skip = button("skip", "S", "Skip ahead", onSkip, "");
    byId("moves").replaceChildren(...this.#askButtons, this.fish, this.draw, this.skip);
  }

  // `offers` are the legal targets: `{ target, ready, odds, advised }`. `waiting` is for the server.
  show(prompt, phase, offers, waiting) {
    byId("prompt").classList.toggle("waiting", waiting);
    byId("prompt").textContent = prompt;
    this.draw.hidden = phase !== "draw";
    this.skip.hidden = phase !== "watch";
    for (const button of [this.draw, this.skip]) setEnabled(button, !waiting);
    [this.fish, ...this.#askButtons].forEach((button, seat) => {
      const offer = offers.find(({ target }) => (target ?? 0) === seat);
      button.hidden = !offer;
      if (!offer) return;
      setEnabled(button, offer.ready);
      button.classList.toggle("advised", offer.advised);
      button.lastChild.textContent = offer.odds === null ? "" : percent(offer.odds);
    });
  }
}
