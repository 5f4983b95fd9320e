// One seat at the table: its name, books, hand and speech bubble.

import { avatar, bookTile, byRank, cardBack, cardFace } from "./cards.js";
import { countOf, html, keepingEnd, resize, setEnabled } from "./dom.js";

export class Seat {
  #stacks = new Map();
  #bluffs = [];
  #ranks;
  #onRank;

  // With `onPick` the name is a button, and with `onRank` so is each rank in the hand.
  // With `mayBluff` the ranks that it lacks are buttons too.
  constructor({ seat, name, label, ranks, onPick, onRank, mayBluff }) {
    this.#ranks = ranks;
    this.#onRank = onRank;
    this.name = name;
    this.counts = html("span", { class: "counts" });
    this.plate = html(
      onPick ? "button" : "div",
      { class: "plate", tabindex: onPick && -1 },
      avatar(seat),
      html(
        "span",
        { class: "who" },
        html("span", { class: "name" }, keepingEnd("span", name), label && keepingEnd("small", label)),
        this.counts,
      ),
    );
    this.books = html("div", { class: "books", role: "img" });
    this.hand = html("div", { class: "hand", tabindex: onRank && -1, role: "group", "aria-label": "Hand" });
    this.bubble = html("p", { class: "bubble", "aria-hidden": true });
    this.element = html(
      "div",
      { class: "seat", role: "group", "aria-label": name, "data-seat": seat, onclick: onPick },
      html("div", { class: "head" }, html("div", { class: "speaker" }, this.plate, this.bubble), this.books),
      this.hand,
      mayBluff && this.#newBluffs(),
    );
  }

  // `booked` has the ranks of everyone's books.
  show(cards, size, books, booked) {
    const counts = [countOf(size, "card"), countOf(books.length, "book")];
    this.counts.textContent = counts.map((words) => words.replace(" ", "\u00a0")).join(" · ");
    this.books.replaceChildren(...books.map((rank) => bookTile(rank, this.#ranks[rank])));
    const named = books.map((rank) => this.#ranks[rank].plural).join(", ");
    this.books.setAttribute("aria-label", `Books: ${named || "none"}`);
    this.hand.classList.toggle("closed", !cards);
    this.hand.style.setProperty("--cards", size);
    if (cards) this.#showOpen(byRank(cards));
    else resize(this.hand, size, (place) => cardBack({ "--place": place }));
    this.#bluffs.forEach((button, rank) => (button.hidden = cards.includes(rank) || booked.includes(rank)));
  }

  // Stacks stay in the page while their rank does, so that the keyboard's focus does too.
  #showOpen(counts) {
    for (const [rank, stack] of this.#stacks) {
      if (counts.has(rank)) continue;
      stack.remove();
      this.#stacks.delete(rank);
    }
    [...counts].forEach(([rank, count], place) => {
      const stack = this.#stacks.get(rank) ?? this.#newStack(rank, place);
      if (stack.children.length === count) return;
      const about = this.#ranks[rank];
      stack.replaceChildren(...Array.from({ length: count }, () => cardFace(rank, about)));
      stack.setAttribute("aria-label", `${about.plural}, ${countOf(count, "card")}`);
    });
    this.hand.style.setProperty("--stacks", counts.size);
  }

  #newStack(rank, place) {
    const shared = { class: "stack", "data-rank": rank };
    const stack = this.#onRank ? this.#rankButton(rank, shared) : html("span", { ...shared, role: "img" });
    this.hand.insertBefore(stack, this.hand.children[place] ?? null);
    this.#stacks.set(rank, stack);
    return stack;
  }

  #newBluffs() {
    this.#bluffs = this.#ranks.map(({ name, plural }, rank) => {
      const attributes = { class: `bluff rank-${rank}`, "data-bluff": rank, "aria-label": `${plural}, a bluff` };
      return this.#rankButton(rank, attributes, name);
    });
    const heading = html("span", { "aria-hidden": true }, "Bluff");
    return html("div", { class: "bluffs", role: "group", "aria-label": "Bluffs" }, heading, this.#bluffs);
  }

  #rankButton(rank, attributes, ...children) {
    const pick = () => this.#onRank(rank);
    // A card with the keyboard's ring around it looks picked, so it is.
    const onfocus = ({ target }) => target.matches(":focus-visible") && pick();
    return html("button", { ...attributes, onclick: pick, onfocus }, ...children);
  }

  stack(rank) {
    return this.#stacks.get(rank);
  }

  // The button of each rank that is on show: the hand from left to right, and then the bluffs.
  get buttons() {
    const held = [...this.#stacks].sort(([one], [other]) => one - other);
    return new Map([...held, ...[...this.#bluffs.entries()].filter(([, button]) => !button.hidden)]);
  }

  // Lights the ranks that may be asked for, raises the `picked` one and stars the `advised`.
  offer(ranks, picked, advised) {
    const { buttons } = this;
    const tabStop = picked ?? buttons.keys().next().value;
    for (const [rank, button] of buttons) {
      setEnabled(button, ranks.includes(rank));
      button.tabIndex = rank === tabStop ? 0 : -1;
      button.setAttribute("aria-pressed", rank === picked);
      button.classList.toggle("advised", advised.includes(rank));
    }
  }

  setAskable(askable) {
    this.element.classList.toggle("askable", askable);
    setEnabled(this.plate, askable);
  }

  say(words, tone = "") {
    this.bubble.textContent = words;
    this.bubble.dataset.tone = tone;
  }
}
