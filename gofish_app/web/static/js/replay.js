// The replay page. A step is the number of asks that have been played.

import { adviceTable, memoryTable, sameAsk } from "./advice.js";
import { byId, countOf, fillSelect, html, onKeys, setEnabled } from "./dom.js";
import { get, latestOnly, report } from "./server.js";
import { rememberSwitch } from "./storage.js";
import { Table } from "./table.js";
import { Teller, announce } from "./teller.js";

const ALL_CARDS = "all";
const REST_MS = 600;
const [slider, seatPicker, policyPicker] = ["step", "seat", "coach-policy"].map(byId);

let key, story, teller, file;
let seat = null;
let step = 0;
let differences = [];
let autoplay = null;

const policyLabel = () => policyPicker.selectedOptions[0].text;
const ask = (path, query) => get(`records/${encodeURIComponent(key)}/${path}`, { seat, ...query });

const loadStory = latestOnly(
  () => {
    setAutoplay(false);
    teller?.stop();
    return ask("story");
  },
  (answer) => {
    story = answer;
    teller?.stop();
    teller = new Teller(new Table(byId("table"), { ...story, near: seat ?? 0 }), story.beats);
    const views = story.names.map((name, place) => ({ name: place, label: `As ${name}` }));
    fillSelect(seatPicker, [{ name: ALL_CARDS, label: "All cards open" }, ...views], seat ?? ALL_CARDS);
    byId("about").textContent = [file, story.rules].filter(Boolean).join(" · ");
    slider.max = story.asks;
    goTo(step);
    loadDifferences();
  },
);

const loadDifferences = latestOnly(
  () => {
    showDifferences([], `${policyLabel()} is going through the game…`);
    return ask("differences", { policy: policyPicker.value });
  },
  ({ steps, note }) => {
    const watched = story.beats.filter((beat) => beat.kind === "ask" && [null, beat.seat].includes(seat));
    const tally = `${policyLabel()} would have played otherwise at ${steps.length} of ${countOf(watched.length, "ask")}.`;
    showDifferences(steps, note ? "" : tally);
  },
);

function showDifferences(steps, words) {
  differences = steps;
  byId("agreement").textContent = words;
  byId("marks").replaceChildren(...steps.map((each) => html("span", { "--at": each / story.asks })));
  setEnabled(byId("difference"), steps.length > 0);
}

const loadPosition = latestOnly(
  () => {
    byId("coach").classList.add("stale");
    return teller.telling ? null : ask(`steps/${step}`, { policy: policyPicker.value });
  },
  (position) => position && showPosition(position),
);

function showPosition({ memory, mover, played, advice }) {
  const { books } = story.beats[teller.told - 1].scene;
  const columns = { odds: true, policy: policyLabel(), played };
  teller.table.setMover(mover);
  byId("memory").hidden = !byId("show-memory").checked;
  byId("memory").replaceChildren(...memoryTable(memory, story, books));
  byId("advice").replaceChildren(...(advice ? adviceTable(advice, story, columns) : []));
  byId("coming").replaceChildren(...(played ? comment(mover, played, advice) : []));
  byId("coach").classList.remove("stale");
}

function comment(mover, played, advice) {
  const inWords = ({ target, rank }) =>
    `${target === null ? "fish" : `ask ${story.names[target]}`} for ${story.ranks[rank].plural}`;
  const coming = `Next, ${story.names[mover]} will ${inWords(played)}. `;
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
  teller.jump(beatsBy(step));
  announce(teller.table.caption.textContent);
  showStep();
}

// Plays the next ask out. A second call while it plays cuts it short.
function advance() {
  if (!story || step === story.asks) return setAutoplay(false);
  teller.jump(beatsBy(step++));
  teller.tell(beatsBy(step), () => {
    showStep();
    if (autoplay !== null && !teller.telling) autoplay = setTimeout(advance, REST_MS);
  });
}

function showStep() {
  const ended = step === story.asks && !teller.telling;
  // At rest the cards matter more than the bubbles over them.
  if (!teller.telling) teller.table.hush();
  slider.value = step;
  byId("counter").textContent = `Ask ${step} of ${story.asks}`;
  teller.table.showResult(ended && story.verdict, ended ? story.winners : []);
  for (const id of ["first", "back"]) setEnabled(byId(id), step > 0);
  for (const id of ["next", "last"]) setEnabled(byId(id), step < story.asks);
  loadPosition();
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
  autoplay: () => {
    if (step === story?.asks && autoplay === null) goTo(0);
    setAutoplay(autoplay === null);
  },
};

function offerGames({ first, sizes, game }) {
  const last = first + sizes.length - 1;
  const input = Object.assign(byId("game"), { min: first, max: last, value: game });
  byId("game-picker").hidden = first === last;
  byId("game-count").textContent = first === 1 ? `of ${last}` : `(${first} to ${last})`;
  input.addEventListener("change", () => {
    if (!input.reportValidity()) return;
    [key, step] = [input.valueAsNumber, 0];
    if (seat >= sizes[key - first]) seat = null;
    loadStory();
  });
}

async function start() {
  const { shelf, policies, coach } = await get("shelf");
  fillSelect(policyPicker, policies, coach);
  if (shelf) offerGames(shelf);
  ({ file, seat, game: key } = shelf ?? { seat, game: new URLSearchParams(location.search).get("game") });
  byId("back-to-table").hidden = Boolean(shelf);
  for (const [id, move] of Object.entries(moves)) byId(id).addEventListener("click", move);
  const { first, back, next, last, difference } = moves;
  onKeys({ Home: first, ArrowLeft: back, ArrowRight: next, End: last, d: difference, " ": moves.autoplay });
  slider.addEventListener("input", () => goTo(slider.valueAsNumber));
  rememberSwitch(byId("show-memory"), loadPosition);
  seatPicker.addEventListener("change", () => {
    seat = seatPicker.value === ALL_CARDS ? null : Number(seatPicker.value);
    loadStory();
  });
  policyPicker.addEventListener("change", () => {
    loadPosition();
    loadDifferences();
  });
  await loadStory();
}

start().catch(report);
