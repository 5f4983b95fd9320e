// Making elements. Strings only ever become text nodes, so no name can be read as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined) continue;
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function drawing(name, attributes = {}) {
  return svg("use", { href: `/static/art.svg#${name}`, ...attributes });
}

// Gives `element` `count` children, keeping those that it has.
export function resize(element, count, makeChild) {
  while (element.children.length > count) element.lastChild.remove();
  while (element.children.length < count) element.append(makeChild(element.children.length));
}

// Unlike `disabled`, this leaves the keyboard's focus where it is.
export function setEnabled(element, enabled) {
  element.setAttribute("aria-disabled", !enabled);
}

export function fillSelect(select, choices, chosen) {
  select.replaceChildren(...choices.map(({ name, label }) => html("option", { value: name }, label)));
  select.value = chosen;
  select.style.setProperty("--letters", Math.max(...choices.map(({ label }) => label.length)));
}

// A name that loses its start, and not its end, where it has no room. How a network plays, as in
// "master (sample)", goes before either.
export function keepingEnd(tag, name) {
  const [, stem, play, number] = name.match(/^(.+)( \((?:sample|greedy)\))( #\d+)?$/) ?? [];
  if (!play) return html(tag, { class: "keeps-end", title: name }, html("bdi", {}, name));
  return html(tag, { class: "keeps-name", title: name }, keepingEnd("span", stem), html("span", { class: "play" }, play), number);
}

export const countOf = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function percent(chance) {
  const rounded = Math.round(chance * 100);
  if (rounded === 0 && chance > 0) return "<1%";
  return rounded === 100 && chance < 1 ? ">99%" : `${rounded}%`;
}
