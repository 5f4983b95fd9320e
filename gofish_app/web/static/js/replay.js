// The replay page. A step is the number of asks that have been played.

import { readAddress, writeAddress } from "./address.js";
import { memoryGrid, ratingsGrid } from "./advice.js";
import { Chart } from "./chart.js";
import { Costs } from "./costs.js";
import { Differences } from "./differences.js";
import { byId, fillSelect, html, setEnabled } from "./dom.js";
import { GameList } from "./games.js";
import { onKeys } from "./input.js";
import { get, latestOnly, report } from "./server.js";
import { rememberSwitch } from "./storage.js";
import { Table } from "./table.js";
import { Narrator, announce } from "./narrator.js";
import { Adviser } from "./policies.js";

const ALL_CARDS = "all";
const REST_MS = 600;
const [slider, gamePicker, seatPicker] = ["step", "game", "seat"].map(byId);

// What the pickers name. `story` is theirs, or null while it loads.
let key, narrator, adviser;
// The view follows `player` from game to game, and `seat` is where it sits in this one.
let player = null;
let seat = null;
let story = null;
let step = 0;
// What to go back to if the server does not answer.
let lastShown = null;
let autoplay = null;
// The games of a file. A game from the table has no list.
let list = null;
const chart = new Chart(goTo);
const costs = new Costs((byStep) => chart.showCosts(byStep));
const differences = new Differences();

const ask = (path, query) => get(`records/${encodeURIComponent(key)}/${path}`, { seat, ...query });
const called = (place) => (place === story.you ? "you" : story.names[place]);

// Takes the cards away first: they may be ones that the newly chosen seat must not see.
function open(wanted) {
  if (story) lastShown = { key, player, step, story };
  ({ key, player, seat, step } = { key, player, seat, step, ...wanted });
  story = null;
  chart.clear();
  costs.clear();
  setAutoplay(false);
  narrator?.stop();
  byId("table").replaceChildren(html("p", { class: "status", role: "status" }, "Loading the game…"));
  byId("timeline").inert = true;
  for (const id of ["about", "counter", "log", "memory", "advice", "coming"]) byId(id).replaceChildren();
  consultOnPosition();
  consultOnGame();
  return loadStory();
}

const loadStory = latestOnly({
  load: () => ask("story", { player }),
  show: showStory,
  fail: (error) => {
    if (!error.status && lastShown) {
      report(error);
      ({ key, player, step } = lastShown);
      return showStory(lastShown.story);
    }
    if (error.status === 400 && seat !== null && player === null) {
      report(error);
      return open({ seat: null });
    }
    // The page stays at a game that is refused, so that the next one is a step away.
    byId("table").replaceChildren(html("p", { class: "note" }, error.message));
    showPickers([]);
    showAddress();
  },
});

function showPickers(names) {
  const views = names.map((_, place) => ({ name: place, label: `As ${called(place)}` }));
  fillSelect(seatPicker, [{ name: ALL_CARDS, label: "All cards open" }, ...views], views[seat]?.name ?? ALL_CARDS);
  if (list) gamePicker.value = key;
}

const showAddress = () => writeAddress({ key, step, player, seat, filter: list?.filter });

function showStory(answer) {
  story = answer;
  seat = story.seat;
  if (list && seat !== null) player = story.players[seat];
  narrator = new Narrator(new Table(byId("table"), { ...story, near: seat ?? 0 }), story.beats);
  showPickers(story.names);
  adviser.fit(story.refusals);
  byId("about").textContent = story.rules;
  byId("timeline").inert = false;
  slider.max = story.asks;
  chart.open(story, ask("chances"));
  costs.open(story, ask);
  goTo(step);
  consultOnGame();
}

const consultOnGame = () => differences.open(story, adviser, ask);

const atRest = () => story && !narrator.telling;

function consultOnPosition() {
  for (const id of ["coach", "coming"]) byId(id).classList.add("stale");
  byId("coach-status").textContent = atRest() ? `${adviser.label} is thinking…` : "";
  loadPosition();
}

const loadPosition = latestOnly({
  queue: () => adviser.name,
  load: () => atRest() && ask(`steps/${step}`, { policy: adviser.name }),
  meanwhile: () => (atRest() ? ask(`steps/${step}`) : null),
  show: (answer, { isWhole }) => answer && showPosition(answer, isWhole),
  fail: (error) => {
    for (const id of ["coach-status", "memory", "advice", "coming"]) byId(id).replaceChildren();
    report(error);
  },
});

function showPosition({ memory, mover, played, coming, advice, comment }, isWhole) {
  const { books } = story.beats[narrator.told - 1].scene;
  const columns = { odds: true, policy: adviser.label, played };
  narrator.table.setMover(mover);
  byId("memory").hidden = !byId("show-memory").checked;
  byId("memory").replaceChildren(...memoryGrid(memory, story, books));
  byId("advice").replaceChildren(...(advice ? ratingsGrid(advice, story, columns) : []));
  byId("coming").replaceChildren(coming && `${coming} `, comment ? html("span", { class: comment.kind }, comment.text) : "");
  if (isWhole) byId("coach-status").textContent = "";
  for (const id of ["coach", "coming"]) byId(id).classList.remove("stale");
}

const beatsBy = (asks) => story.beats.findLastIndex((beat) => beat.ask <= asks) + 1;

function goTo(wanted) {
  if (!story) return;
  setAutoplay(false);
  step = Math.max(0, Math.min(wanted, story.asks));
  narrator.jump(beatsBy(step));
  announce(narrator.table.caption.textContent);
  showStep();
}

// Plays the next ask out. A second call while it plays cuts it short.
function advance() {
  if (!story || step === story.asks) return setAutoplay(false);
  narrator.jump(beatsBy(step++));
  narrator.tell(beatsBy(step), () => {
    showStep();
    if (autoplay !== null && !narrator.telling) autoplay = setTimeout(advance, REST_MS);
  });
}

function showStep() {
  const ended = step === story.asks && !narrator.telling;
  // At rest the cards matter more than the bubbles over them.
  if (!narrator.telling) narrator.table.hush();
  slider.value = step;
  chart.showStep(step);
  showAddress();
  byId("counter").textContent = `Ask ${step} of ${story.asks}`;
  narrator.table.showResult(ended && story.verdict, ended ? story.winners : []);
  for (const id of ["first", "back"]) setEnabled(byId(id), step > 0);
  for (const id of ["next", "last"]) setEnabled(byId(id), step < story.asks);
  consultOnPosition();
}

function setAutoplay(on) {
  clearTimeout(autoplay);
  autoplay = on ? setTimeout(advance) : null;
  byId("autoplay").textContent = on ? "Pause" : "Play";
}

const moves = {
  first: () => goTo(0),
  back: () => goTo(step - 1),
  next: () => {
    setAutoplay(false);
    advance();
  },
  last: () => goTo(Infinity),
  difference: () => goTo(differences.after(step) ?? step),
  costliest: async () => {
    const costliest = await costs.costliest(step);
    if (costliest !== undefined) goTo(costliest);
  },
  autoplay: () => {
    if (step === story?.asks && autoplay === null) goTo(0);
    setAutoplay(autoplay === null);
  },
};

// Returns the keys of the list.
function offerGames({ count, game }) {
  Object.assign(gamePicker, { min: 1, max: count, value: game });
  byId("game-picker").hidden = byId("find").hidden = count === 1;
  byId("game-count").textContent = `of ${count.toLocaleString("en")}`;
  gamePicker.addEventListener("change", () => {
    if (gamePicker.checkValidity()) return open({ key: gamePicker.valueAsNumber, step: 0 });
    gamePicker.value = key;
    report(new Error(`The games on show are 1 to ${count}.`));
  });
  const onChoice = (number, view) => open({ key: number, step: 0, ...view });
  list = new GameList(count, { onChoice, onFilter: showAddress });
  const find = () => list.show(Number(key));
  byId("find").addEventListener("click", find);
  const turn = (direction) => () => list.step(Number(key), direction).catch(report);
  return { f: find, n: turn(1), p: turn(-1) };
}

// Opens what the address names, or else the `opening`.
function follow(opening) {
  let wanted = readAddress();
  if (wanted && list && !(/^[1-9]\d*$/.test(wanted.key) && Number(wanted.key) <= list.count)) {
    report(new Error(`The games on show are 1 to ${list.count}.`));
    // Or Back would lead to it again.
    history.replaceState(null, "", location.pathname);
    wanted = null;
  }
  list?.setFilter(wanted?.filter);
  return open(wanted ?? opening);
}

async function start() {
  const { index, ...menu } = await get("index");
  adviser = new Adviser(menu, () => {
    consultOnPosition();
    consultOnGame();
  });
  const listKeys = index && offerGames(index);
  if (index) byId("file").append(html("bdi", {}, index.file));
  byId("back-to-table").hidden = Boolean(index);
  for (const [id, move] of Object.entries(moves)) byId(id).addEventListener("click", move);
  const { first, back, next, last, difference, costliest } = moves;
  onKeys({ Home: first, ArrowLeft: back, ArrowRight: next, End: last, d: difference, c: costliest, " ": moves.autoplay, ...listKeys });
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  rememberSwitch(byId("show-memory"), consultOnPosition);
  seatPicker.addEventListener("change", () => {
    open({ player: null, seat: seatPicker.value === ALL_CARDS ? null : Number(seatPicker.value) });
  });
  const opening = { key: index?.game, step: index?.ask ?? 0, seat: index?.seat ?? null, player: index?.player ?? null };
  addEventListener("popstate", () => follow(opening));
  addEventListener("reconnected", () => open({}));
  await follow(opening);
}

start().catch((error) => {
  report(error);
  addEventListener("reconnected", () => location.reload());
});
