// Tells a game's beats one by one at the chosen pace: on the table, in the log and aloud.

import { byId, fillSelect, html } from "./dom.js";
import { landAll, moveTo } from "./motion.js";
import { settings } from "./storage.js";

const BEAT_MS = { slow: 1700, normal: 950, fast: 400, instant: 0 };
const LONGEST_FLIGHT_MS = 600;
const MOST_LOG_LINES = 300;
const MOST_ANNOUNCEMENTS = 60;

const pace = byId("pace");
const paces = Object.keys(BEAT_MS).map((name) => ({ name, label: name[0].toUpperCase() + name.slice(1) }));
fillSelect(pace, paces, settings.get("pace") in BEAT_MS ? settings.get("pace") : "normal");
pace.addEventListener("change", () => settings.set("pace", pace.value));

export function announce(words) {
  const announcer = byId("announcer");
  announcer.append(html("p", {}, words));
  if (announcer.children.length > MOST_ANNOUNCEMENTS) announcer.firstChild.remove();
}

export class Narrator {
  told = 0;
  #timer = null;

  constructor(table, beats) {
    this.table = table;
    this.beats = beats;
  }

  get telling() {
    return this.#timer !== null;
  }

  stop() {
    clearTimeout(this.#timer);
    this.#timer = null;
    landAll();
  }

  // Shows the table as it stood after the first `count` beats.
  jump(count) {
    this.stop();
    this.told = count;
    this.table.hush();
    this.table.show(this.beats[count - 1].scene);
    this.#latestAsk().forEach((beat) => this.table.voice(beat));
    this.#write();
  }

  // Tells the rest at once, as far as `count`.
  hurry(count) {
    const news = this.beats.slice(this.told, count);
    if (news.length) announce(news.map((beat) => beat.text).join(" "));
    this.jump(count);
  }

  // Tells beats until `count` have been told. `onBeat` follows each, the last when all is still.
  tell(count, onBeat) {
    this.stop();
    const beatMs = BEAT_MS[pace.value];
    if (!beatMs || this.told >= count) {
      this.hurry(count);
      return onBeat();
    }
    const beat = this.beats[this.told++];
    const flightMs = Math.min(beatMs * 0.65, LONGEST_FLIGHT_MS);
    moveTo(this.table, beat, flightMs);
    this.table.voice(beat);
    this.#write();
    announce(beat.text);
    // "Go fish!" is answered at once, by whoever the telling then waits for.
    const waitsOnDraw = this.told === count && beat.kind === "miss" && beat.scene.pond > 0;
    this.#timer = setTimeout(() => this.tell(count, onBeat), waitsOnDraw ? 0 : beatMs);
    onBeat();
  }

  #latestAsk() {
    const { ask } = this.beats[this.told - 1];
    return this.beats.slice(0, this.told).filter((beat) => beat.ask === ask);
  }

  #write() {
    const latest = this.#latestAsk();
    this.table.caption.textContent = sentence(latest);
    this.table.setMover(latest[0].seat);
    const recent = this.beats.slice(0, this.told).filter((beat) => beat.ask > latest[0].ask - MOST_LOG_LINES);
    const asks = [];
    for (const beat of recent) {
      if (asks[0]?.[0].ask === beat.ask) asks[0].push(beat);
      else asks.unshift([beat]);
    }
    const line = (beats) => html("li", { class: `seat-${beats[0].seat}` }, sentence(beats));
    byId("log").replaceChildren(...asks.map(line));
  }
}

const sentence = (beats) => beats.map((beat) => beat.text).join(" ");
