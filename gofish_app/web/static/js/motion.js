// Cards in flight. They are copies that fly over a table which already shows where they land.

import { cardBack, cardFace } from "./cards.js";

const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const EASE = "cubic-bezier(.3, .1, .2, 1)";

// Shows the scene of `beat`, with its cards flying there in `duration` ms.
export function moveTo(table, beat, duration) {
  const still = !duration || stillness.matches;
  const origin = still ? null : originOf(table, beat)?.getBoundingClientRect();
  const stacks = still ? [] : [...table.element.querySelectorAll(".stack")];
  const before = stacks.map((stack) => stack.getBoundingClientRect());
  table.show(beat.scene);
  if (still) return;
  if (beat.kind === "deal") return deal(table, duration);
  if (origin) {
    landings(table, beat).forEach((landing, place) => {
      fly(table, beat.cards[place], origin, landing, duration, place * duration * 0.12);
    });
  }
  stacks.forEach((stack, place) => slide(stack, before[place], duration * 0.6));
}

export function landAll() {
  for (const animation of document.getAnimations()) {
    if (animation.id === "flight") animation.finish();
  }
}

function originOf(table, { kind, seat, target, rank, count }) {
  if (!count) return null;
  const giver = { hit: table.seats[target], book: table.seats[seat] }[kind];
  if (!giver) return table.shoal.lastChild;
  return giver.stack(rank)?.lastChild ?? giver.hand.lastChild;
}

// The element that each of the beat's cards becomes.
function landings(table, { kind, seat, count, cards }) {
  const taker = table.seats[seat];
  const taken = new Set();
  return Array.from({ length: count }, (_, place) => {
    if (kind === "book") return taker.books.lastChild;
    const pile = [...(taker.stack(cards[place]) ?? taker.hand).children];
    const card = pile.findLast((each) => !taken.has(each));
    taken.add(card);
    return card;
  });
}

function deal(table, duration) {
  const pond = (table.shoal.firstChild ?? table.pond).getBoundingClientRect();
  for (const seat of table.seats) {
    seat.hand.querySelectorAll(".card").forEach((card, place) => {
      fly(table, undefined, pond, card, duration * 0.7, place * duration * 0.12);
    });
  }
}

function fly(table, rank, origin, landing, duration, delay) {
  const ghost = rank === undefined ? cardBack() : cardFace(rank, table.ranks[rank]);
  ghost.classList.add("flying");
  document.body.append(ghost);
  const [width, height] = [ghost.offsetWidth, ghost.offsetHeight];
  const over = (box, size) => {
    const x = box.left + (box.width - width) / 2;
    const y = box.top + (box.height - height) / 2;
    return { transform: `translate(${x}px, ${y}px) scale(${size / width})` };
  };
  const path = [
    over(origin, Math.min(origin.width, width)),
    over(landing.getBoundingClientRect(), landing.offsetWidth),
  ];
  const timing = { id: "flight", duration, delay, easing: EASE, fill: "backwards" };
  ghost.animate(path, timing).finished.finally(() => ghost.remove());
  landing.animate([{ opacity: 0 }, { opacity: 0 }], timing);
}

function slide(stack, before, duration) {
  const now = stack.getBoundingClientRect();
  const from = `translate(${before.left - now.left}px, ${before.top - now.top}px)`;
  stack.animate([{ transform: from }, { transform: "none" }], { id: "flight", duration, easing: EASE });
}
