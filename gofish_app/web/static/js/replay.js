// The replay page. A step is the number of asks that have been played.

import { readAddress, writeAddress } from "./address.js";
import { memoryGrid, ratingsGrid, sameAsk } from "./advice.js";
import { byId, countOf, fillSelect, html, setEnabled } from "./dom.js";
import { GameList } from "./games.js";
import { onKeys } from "./input.js";
import { get, latestOnly, report } from "./server.js";
import { rememberAdviser, rememberSwitch } from "./storage.js";
import { Table } from "./table.js";
import { Narrator, announce } from "./narrator.js";
import { Verdict } from "./verdict.js";

const ALL_CARDS = "all";
const REST_MS = 600;
const [slider, gamePicker, seatPicker, policyPicker] = ["step", "game", "seat", "coach-policy"].map(byId);

// What the pickers name. `story` is theirs, or null while it loads.
let key, narrator;
// The view follows `player` from game to game, and `seat` is where it sits in this one.
let player = null;
let seat = null;
let story = null;
let step = 0;
let shownStep = null;
// What a failed load goes back to.
let lastShown = null;
let differences = [];
let autoplay = null;
let recordCount = null;
const verdict = new Verdict({ onCosts: showCost, onPick: goTo });

const policyLabel = () => policyPicker.selectedOptions[0].text;
const ask = (path, query) => get(`records/${encodeURIComponent(key)}/${path}`, { seat, ...query });
const called = (place) => (place === story.you ? "you" : story.names[place]);

// Takes the cards away first: they may be ones that the newly chosen seat must not see.
function open(wanted) {
  if (story) lastShown = { key, player, step, story };
  ({ key, player, seat, step } = { key, player, seat, step, ...wanted });
  story = null;
  verdict.clear();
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
    report(error);
    if (!lastShown) return byId("table").replaceChildren(html("p", { class: "note" }, error.message));
    ({ key, player, step } = lastShown);
    showStory(lastShown.story);
  },
});

function showStory(answer) {
  story = answer;
  seat = story.seat;
  if (recordCount && seat !== null) player = story.players[seat];
  narrator = new Narrator(new Table(byId("table"), { ...story, near: seat ?? 0 }), story.beats);
  const views = story.names.map((_, place) => ({ name: place, label: `As ${called(place)}` }));
  fillSelect(seatPicker, [{ name: ALL_CARDS, label: "All cards open" }, ...views], seat ?? ALL_CARDS);
  if (recordCount) gamePicker.value = key;
  byId("about").textContent = story.rules;
  byId("timeline").inert = false;
  slider.max = story.asks;
  verdict.open(story, seat ?? story.you, ask);
  goTo(step);
  consultOnGame();
}

function consultOnGame() {
  showDifferences([], story ? `${policyLabel()} is going through the game…` : "");
  loadDifferences();
}

const loadDifferences = latestOnly({
  queue: () => policyPicker.value,
  load: () => story && ask("differences", { policy: policyPicker.value }),
  show: (answer) => {
    if (!answer) return;
    const { steps, note } = answer;
    const watched = story.beats.filter((beat) => beat.kind === "ask" && [null, beat.seat].includes(seat));
    const tally = `${policyLabel()} would have played otherwise at ${steps.length} of ${countOf(watched.length, "ask")}.`;
    showDifferences(steps, note ? "" : tally);
  },
  fail: (error) => showDifferences([], error.message),
});

function showDifferences(steps, words) {
  differences = steps;
  byId("agreement").textContent = words;
  byId("marks").replaceChildren(...steps.map((each) => html("span", { "--at": each / story.asks })));
  setEnabled(byId("difference"), steps.length > 0);
}

const atRest = () => story && !narrator.telling;

function consultOnPosition() {
  for (const id of ["coach", "coming"]) byId(id).classList.add("stale");
  byId("coach-status").textContent = atRest() ? `${policyLabel()} is thinking…` : "";
  loadPosition();
}

const loadPosition = latestOnly({
  queue: () => policyPicker.value,
  load: () => atRest() && ask(`steps/${step}`, { policy: policyPicker.value }),
  meanwhile: () => (atRest() ? ask(`steps/${step}`) : null),
  show: (position, { isWhole }) => position && showPosition(position, isWhole),
  fail: (error) => {
    for (const id of ["coach-status", "memory", "advice", "coming"]) byId(id).replaceChildren();
    report(error);
  },
});

function showPosition({ memory, mover, played, advice }, isWhole) {
  const { books } = story.beats[narrator.told - 1].scene;
  const columns = { odds: true, policy: policyLabel(), played };
  shownStep = step;
  narrator.table.setMover(mover);
  byId("memory").hidden = !byId("show-memory").checked;
  byId("memory").replaceChildren(...memoryGrid(memory, story, books));
  byId("advice").replaceChildren(...(advice ? ratingsGrid(advice, story, columns) : []));
  byId("coming").replaceChildren(...(played ? [...comment(mover, played, advice), html("span", { id: "cost" })] : []));
  showCost();
  if (isWhole) byId("coach-status").textContent = "";
  for (const id of ["coach", "coming"]) byId(id).classList.remove("stale");
}

const inWords = ({ target, rank }) => `${target === null ? "fish" : `ask ${called(target)}`} for ${story.ranks[rank].plural}`;

function showCost() {
  const rated = verdict.costAt(step);
  // Until the position has come, the words beside it are of another ask.
  if (!rated || shownStep !== step) return;
  const points = (100 * rated.cost).toFixed(1);
  const better = html("span", { class: "wide" }, `: better to ${inWords(rated.best)}`);
  byId("cost")?.replaceChildren(" ", Number(points) ? html("b", { class: "costs" }, `Costs ${points} points`, better, ".") : "Costs nothing.");
}

function comment(mover, played, advice) {
  const coming = `Next, ${called(mover)} will ${inWords(played)}. `;
  if (!advice) return [coming, html("span", { class: "hint" }, "Advice would show their cards, which this view hides.")];
  const liked = advice.options.filter((option) => option.favourite);
  if (!liked.length) return [coming];
  if (liked.some((option) => sameAsk(option, played))) {
    return [coming, html("b", { class: "agrees" }, `${policyLabel()} agrees.`)];
  }
  return [coming, html("b", { class: "differs" }, `${policyLabel()} would ${inWords(liked[0])} instead.`)];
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
  verdict.showStep(step);
  writeAddress({ key, step, player, seat });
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
  difference: () => differences.length > 0 && goTo(differences.find((each) => each > step) ?? differences[0]),
  costliest: async () => {
    const costliest = await verdict.costliest(step);
    if (costliest !== undefined) goTo(costliest);
  },
  autoplay: () => {
    if (step === story?.asks && autoplay === null) goTo(0);
    setAutoplay(autoplay === null);
  },
};

// Returns the keys of the list.
function offerGames({ count, game }) {
  recordCount = count;
  Object.assign(gamePicker, { min: 1, max: count, value: game });
  byId("game-picker").hidden = byId("find").hidden = count === 1;
  byId("game-count").textContent = `of ${count.toLocaleString("en")}`;
  gamePicker.addEventListener("change", () => {
    if (gamePicker.checkValidity()) return open({ key: gamePicker.valueAsNumber, step: 0 });
    gamePicker.value = key;
    report(new Error(`The games on show are 1 to ${count}.`));
  });
  const list = new GameList(count, (number, chosen) => open({ key: number, step: 0, player: chosen ?? player }));
  const find = () => list.show(Number(key));
  byId("find").addEventListener("click", find);
  const turn = (direction) => () => list.step(Number(key), direction).catch(report);
  return { f: find, n: turn(1), p: turn(-1) };
}

async function start() {
  const { index, policies, coach } = await get("index");
  fillSelect(policyPicker, policies, coach);
  rememberAdviser(policyPicker, coach);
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
  policyPicker.addEventListener("change", () => {
    consultOnPosition();
    consultOnGame();
  });
  const opening = { key: index?.game, step: index?.ask ?? 0, seat: index?.seat ?? null, player: index?.player ?? null };
  addEventListener("popstate", () => open(readAddress() ?? opening));
  await open(readAddress() ?? opening);
}

start().catch(report);
