// The table. It shows the scenes that the server sends, and decides nothing.

import { avatar, cardBack } from "./cards.js";
import { countOf, html, resize } from "./dom.js";
import { Seat } from "./seat.js";

const MOST_CARDS_DRAWN = 20;
const GOLDEN_ANGLE = 2.39996;

export class Table {
  #books = [];
  #far;

  // `near` sits at the bottom. `hands` are the callbacks of a person who plays that seat.
  constructor(element, { names, labels = [], ranks, near, hands = {}, mayBluff = false }) {
    this.element = element;
    this.ranks = ranks;
    this.seats = names.map(
      (name, seat) =>
        new Seat({
          seat,
          name,
          ranks,
          label: labels[seat],
          onRank: seat === near ? hands.onRank : null,
          mayBluff: mayBluff && seat === near,
          onPick: seat !== near && hands.onSeat ? () => hands.onSeat(seat) : null,
        }),
    );
    this.shoal = html("span", { class: "shoal" });
    this.pondCount = html("span", { class: "pond-count" });
    this.pond = html(
      hands.onPond ? "button" : "div",
      { id: "pond", class: "pond", onclick: hands.onPond },
      this.shoal,
      this.pondCount,
    );
    this.caption = html("p", { id: "caption", class: "caption" });
    this.result = html("section", { id: "result", class: "result", tabindex: -1, hidden: "" });
    const far = [...this.seats.slice(near + 1), ...this.seats.slice(0, near)];
    this.seats[near].element.classList.add("near");
    element.classList.toggle("crowded", far.length > 3);
    this.#far = html("div", { class: "far", "--seats": far.length }, far.map((seat) => seat.element));
    element.replaceChildren(
      this.#far,
      html("div", { class: "middle" }, this.pond, this.caption, this.result),
      this.seats[near].element,
    );
  }

  show({ hands, hand_sizes, books, pond }) {
    this.#books = books;
    this.seats.forEach((seat, place) => seat.show(hands[place], hand_sizes[place], books[place], books.flat()));
    this.pondCount.textContent = pond ? `Pond · ${countOf(pond, "card")}` : "The pond is empty";
    resize(this.shoal, Math.min(pond, MOST_CARDS_DRAWN), afloat);
  }

  setMover(mover) {
    this.seats.forEach((seat, place) => seat.element.classList.toggle("moving", place === mover));
    // Where the far seats have no room and scroll, they show whoever moves.
    const moving = this.#far.querySelector(".moving");
    if (moving) this.#far.scrollTop = moving.offsetTop - Math.max(this.#far.clientHeight - moving.offsetHeight, 0);
  }

  hush() {
    for (const seat of this.seats) seat.say("");
  }

  // Puts a beat's words in the mouths of the seats.
  voice({ kind, seat, target, rank, scene }) {
    const speak = (speaker, words, tone) => this.seats[speaker].say(words, tone);
    if (kind === "deal" || kind === "ask") this.hush();
    if (kind === "ask") {
      const { plural } = this.ranks[rank];
      const whom = this.seats.length > 2 && target !== null ? this.seats[target].name : null;
      const question = whom ? `${whom === "You" ? "You there" : whom}, any` : "Any";
      speak(seat, target === null ? `Fishing for ${plural}…` : `${question} ${plural}?`);
    }
    if (kind === "hit") speak(target, "Here you go.", "hit");
    if (kind === "miss") speak(target, scene.pond ? "Go fish!" : "No, sorry.", "miss");
    if (kind === "show") speak(seat, "Lucky catch!", "hit");
    if (kind === "book") speak(seat, `A book of ${this.ranks[rank].plural}!`, "hit");
  }

  // With no `verdict` the game is still on.
  showResult(verdict, winners = [], ...extras) {
    this.result.hidden = !verdict;
    this.element.classList.toggle("ended", Boolean(verdict));
    this.seats.forEach((seat, place) => seat.element.classList.toggle("winner", winners.includes(place)));
    this.result.replaceChildren();
    if (!verdict) return;
    this.result.append(html("h2", {}, verdict), this.#standings(winners), ...extras);
    this.hush();
  }

  #standings(winners) {
    const score = (books, seat) =>
      html(
        "li",
        { class: winners.includes(seat) ? "first" : null },
        avatar(seat),
        html("span", { class: "unseen" }, this.seats[seat].name),
        html("b", {}, books.length),
      );
    return html("ul", { class: "standings", "aria-label": "Books" }, this.#books.map(score));
  }
}

// Cards lie on a sunflower spiral, so the pond thins from its edge and no card ever shifts.
function afloat(place) {
  const reach = Math.sqrt(place / MOST_CARDS_DRAWN);
  return cardBack({
    "--x": reach * Math.cos(place * GOLDEN_ANGLE),
    "--y": reach * Math.sin(place * GOLDEN_ANGLE),
    "--turn": `${((place * 67) % 130) - 65}deg`,
  });
}
