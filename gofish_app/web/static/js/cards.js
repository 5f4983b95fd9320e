// Cards, books and faces. Only rank matters in Go Fish, so each rank is a fish and none has a suit.

import { drawing, html, svg } from "./dom.js";

const SPECIES = 4;
const AVATARS = 4;
const CROWNED = ["Q", "K"];

export function cardFace(rank, { name }) {
  const art = svg(
    "svg",
    { viewBox: "0 0 100 140", "aria-hidden": true },
    svg("circle", { class: "halo", cx: 50, cy: 74, r: 38 }),
    drawing(`fish-${rank % SPECIES}`, { x: 10, y: 42, width: 80, height: 64 }),
    CROWNED.includes(name) && drawing("crown", { x: 56, y: 40, width: 24, height: 16 }),
    svg("text", { x: 9, y: 32 }, name),
    svg("text", { class: "small", x: 92, y: 131 }, name),
  );
  return html("span", { class: `card rank-${rank}` }, art);
}

export const cardBack = (placing = {}) => html("span", { class: "card back", ...placing });

export function bookTile(rank, { name }) {
  return html("span", { class: `book rank-${rank}`, "data-book": rank }, name);
}

export function avatar(seat) {
  const face = svg("svg", { "aria-hidden": true }, drawing(`avatar-${seat % AVATARS}`));
  return html("span", { class: `avatar seat-${seat}` }, face);
}

// [3, 3, 7] as a map from each rank to how many there are.
export function byRank(cards) {
  const counts = new Map();
  for (const rank of cards) counts.set(rank, (counts.get(rank) ?? 0) + 1);
  return counts;
}
