// The coach's two grids: what everyone knows, and how each ask is rated.

import { avatar, byRank } from "./cards.js";
import { html, keepingEnd, percent } from "./dom.js";

const LONGEST_ROW_NAME = 6;

const unseen = (words) => html("span", { class: "unseen" }, words);
const glyph = (shape) => html("span", { "aria-hidden": true }, shape);

export function memoryGrid(memory, { names, ranks }, books) {
  const booked = books.flat();
  const namesFit = names.every((name) => name.length <= LONGEST_ROW_NAME);
  const heading = ({ name }, rank) =>
    html("th", { scope: "col", class: booked.includes(rank) ? "booked" : null }, name);
  const row = ({ holds, lacks }, seat) => {
    const held = byRank(holds);
    const cell = (_, rank) => {
      if (booked.includes(rank)) return html("td", { class: "booked" }, unseen("in a book"));
      if (held.has(rank)) return html("td", { class: "holds" }, unseen("at least "), held.get(rank));
      if (lacks.includes(rank)) return html("td", { class: "lacks" }, glyph("×"), unseen("none"));
      return html("td", {}, unseen("unknown"));
    };
    const who = namesFit ? names[seat] : [avatar(seat), unseen(names[seat])];
    return html("tr", {}, html("th", { scope: "row", title: names[seat] }, who), ranks.map(cell));
  };
  return [
    html(
      "table",
      { class: "memory", "aria-label": "Table memory" },
      html("thead", {}, html("tr", {}, html("th", {}, unseen("Player")), ranks.map(heading))),
      html("tbody", {}, memory.map(row)),
    ),
    html(
      "p",
      { class: "legend", "aria-hidden": true },
      html("span", { class: "holds" }, "1"),
      "known to hold",
      html("span", { class: "lacks" }, "×"),
      "known to lack",
    ),
  ];
}

const sameAsk = (one, other) => one.target === other?.target && one.rank === other?.rank;

// `policy` heads the column of probabilities, if there is to be one. `played` marks a row.
export function ratingsGrid({ options, note, remark }, { names, ranks }, { odds, policy, played }) {
  const meter = (chance, kind) =>
    html("td", {}, html("span", { class: `meter ${kind}`, "--fill": chance ?? 0 }, chance === null ? "–" : percent(chance)));
  const row = (option) =>
    html(
      "tr",
      { class: sameAsk(option, played) ? "played" : null },
      html(
        "th",
        { scope: "row" },
        html(
          "span",
          { class: "ask" },
          html("span", { class: `book rank-${option.rank}` }, ranks[option.rank].name),
          keepingEnd("span", option.target === null ? "Go fish" : names[option.target]),
          option.favourite && html("span", { class: "star", role: "img", "aria-label": "its choice" }),
        ),
        sameAsk(option, played) && html("small", {}, "played"),
      ),
      odds && meter(option.odds, "odds"),
      policy && meter(option.probability, "liking"),
    );
  const headings = ["Ask", odds && "Hit odds", policy].filter(Boolean);
  const grid = html(
    "table",
    { class: "ratings" },
    html("thead", {}, html("tr", {}, headings.map((words) => html("th", { scope: "col" }, keepingEnd("div", words))))),
    html("tbody", {}, options.map(row)),
  );
  return [
    html("p", { class: "note" }, note),
    html("p", { class: "hint remark" }, remark),
    html("div", { class: "scrolls", tabindex: 0, role: "group", "aria-label": "Ratings of the asks" }, grid),
  ];
}
