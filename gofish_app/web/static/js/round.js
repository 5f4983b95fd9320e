// One game on the playing page. What may be asked, and what comes of it, is the server's word.

import { byId, setEnabled } from "./dom.js";
import { download, get, post, report } from "./server.js";
import { thisTab } from "./storage.js";
import { Table } from "./table.js";
import { Narrator, announce } from "./narrator.js";
import { Tray } from "./tray.js";

const YOU = 0;
const THINKING_POLL_MS = 300;
const distinct = (values) => [...new Set(values)];

export class Round {
  #picked = null;
  #phase = null;
  // While the server has yet to answer: the words that say what for.
  #waiting = null;
  #left = false;

  // `told` beats have been seen already. `onNewRound` is for the button at the end.
  constructor(game, told, coach, onNewRound) {
    const hands = {
      onRank: (rank) => this.pick(rank),
      onSeat: (target) => this.ask(target),
      onPond: () => this.draw(),
      onSkip: () => this.skip(),
    };
    Object.assign(this, { game, coach, onNewRound });
    this.table = new Table(byId("table"), { ...game, near: YOU, hands, mayBluff: !game.deal.must_hold });
    this.tray = new Tray(game.names, hands);
    this.narrator = new Narrator(this.table, game.beats);
    coach.clear();
    if (told) this.narrator.jump(Math.min(told, game.beats.length));
    this.#playOn();
  }

  leave() {
    this.#left = true;
    this.narrator.stop();
  }

  pick(rank) {
    if (!this.#asks.some((ask) => ask.rank === rank)) return;
    this.#picked = rank;
    this.render();
  }

  pickNeighbour(direction) {
    if (!this.#asks.length) return;
    const { buttons } = this.table.seats[YOU];
    const ranks = [...buttons.keys()];
    const place = ranks.indexOf(this.#picked);
    this.pick(ranks.at(place < 0 ? Math.min(direction, 0) : (place + direction) % ranks.length));
    buttons.get(this.#picked).focus();
  }

  // Keys 1 to 3. With nobody to ask, 1 is the one button that there is.
  press(number) {
    this.ask(number === 1 && this.#mustFish ? null : number);
  }

  ask(target) {
    const rank = this.#picked;
    const legal = this.#asks.filter((ask) => ask.target === target);
    if (legal.some((ask) => ask.rank === rank)) {
      const doing = target === null ? "Fishing" : `Asking ${this.game.names[target]}`;
      this.#send("ask", { target, rank }, `${doing} for ${this.game.ranks[rank].plural}…`);
    } else if (legal.length) this.#nudge();
  }

  draw() {
    if (this.#waiting) return;
    if (this.#phase === "draw") this.#playOn(this.narrator.told + 1);
    else if (this.#mustFish) this.ask(null);
  }

  skip() {
    if (this.#phase !== "watch" || this.#waiting) return;
    this.narrator.hurry(this.#nextStop(this.narrator.told));
    this.render();
  }

  undo() {
    if (this.game.can_undo) this.#send("undo", {}, "Taking it back…");
  }

  get #asksOnShow() {
    return this.#phase === "ask" ? this.game.asks : [];
  }

  get #asks() {
    return this.#waiting ? [] : this.#asksOnShow;
  }

  get #mustFish() {
    return this.#asks.some((ask) => ask.target === null);
  }

  #nudge() {
    announce("Pick a card first.");
    const shake = ["0", "-5px", "5px", "-3px", "0"].map((x) => ({ translate: `${x} 0` }));
    this.table.seats[YOU].hand.animate(shake, 300);
  }

  async #send(verb, fields, words) {
    if (this.#waiting) return;
    const path = `games/${this.game.key}`;
    this.#waiting = words;
    this.render();
    const stopWatching = this.#watchThinking(path);
    let game = null;
    try {
      game = await post(`${path}/${verb}`, { revision: this.game.revision, ...fields });
    } catch (error) {
      report(error);
      verb = null;
      if (error.status === 409) game = await get(path).catch(report);
    }
    stopWatching();
    this.#waiting = null;
    if (game) this.#adopt(game, verb);
    else this.render();
  }

  // Names whoever keeps the table waiting, until the function that it returns is called.
  #watchThinking(path) {
    let timer;
    const look = async () => {
      const { name } = await get(`${path}/thinking`).catch(() => ({}));
      if (timer === null || this.#left) return;
      const words = `${name} is thinking…`;
      if (name && words !== this.#waiting) {
        announce((this.#waiting = words));
        this.render();
      }
      timer = setTimeout(look, THINKING_POLL_MS);
    };
    timer = setTimeout(look, THINKING_POLL_MS);
    return () => {
      clearTimeout(timer);
      timer = null;
    };
  }

  #adopt(game, verb) {
    if (this.#left) return;
    this.game = game;
    this.narrator.beats = game.beats;
    this.#picked = this.#phase = null;
    if (verb === "undo") announce("Your last question is taken back.");
    if (verb !== "ask") this.narrator.jump(game.beats.length);
    this.#playOn();
  }

  // The telling waits wherever the person has been told to go fish.
  #nextStop(from) {
    const { beats } = this.game;
    const stop = beats.findIndex(
      ({ kind, seat }, place) =>
        place >= from && seat === YOU && ["draw", "show"].includes(kind) && beats[place - 1].kind === "miss",
    );
    return stop < 0 ? beats.length : stop;
  }

  #playOn(from = this.narrator.told) {
    this.narrator.tell(this.#nextStop(from), () => this.render());
  }

  render() {
    if (this.#left) return;
    const { game, narrator, table } = this;
    const atRest = game.verdict ? "over" : "ask";
    const phase = narrator.telling ? "watch" : narrator.told < game.beats.length ? "draw" : atRest;
    const changed = phase !== this.#phase;
    this.#phase = table.element.dataset.phase = phase;
    table.element.dataset.revision = game.revision;
    thisTab.set("game", { key: game.key, revision: game.revision, told: narrator.told });
    this.coach.follow(phase === "ask" ? game : null);
    setEnabled(byId("undo"), game.can_undo && !this.#waiting);
    setEnabled(table.pond, !this.#waiting && (phase === "draw" || this.#mustFish));
    this.#offer();
    if (changed) this.#enter(phase);
  }

  #offer() {
    const rank = this.#picked;
    const { favourites } = this.coach;
    const offers = distinct(this.#asksOnShow.map((ask) => ask.target)).map((target) => ({
      target,
      ready: this.#asks.some((ask) => ask.target === target && ask.rank === rank),
      odds: this.coach.oddsOf(target, rank),
      advised: favourites.some((ask) => ask.target === target && ask.rank === rank),
    }));
    const [you, ...others] = this.table.seats;
    you.offer(this.#asks.map((ask) => ask.rank), rank, favourites.map((ask) => ask.rank));
    others.forEach((seat, place) => seat.setAskable(offers.some((o) => o.ready && o.target === place + 1)));
    this.tray.show(this.#prompt(), this.#phase, offers, Boolean(this.#waiting));
  }

  #prompt() {
    if (this.#waiting) return this.#waiting;
    const plural = this.game.ranks[this.#picked]?.plural;
    if (this.#phase === "over") return "The game is over. Another round?";
    if (this.#phase === "draw") return "Go fish! Tap the pond to draw.";
    if (this.#phase === "watch") return this.#whoseTurn();
    const choice = this.game.deal.must_hold ? "a card" : "any rank";
    if (!plural) return this.#mustFish ? `Nobody to ask. Pick ${choice} to fish for.` : `Your turn. Pick ${choice} to ask for.`;
    const question = this.#mustFish ? `Nobody to ask. Fish for ${plural}.` : `Who has ${plural}?`;
    return this.table.seats[YOU].stack(this.#picked) ? question : `${question} You hold none.`;
  }

  #whoseTurn() {
    const { seat } = this.game.beats.slice(0, this.narrator.told).findLast((beat) => beat.kind === "ask") ?? {};
    if (seat === undefined) return "Dealing…";
    return seat === YOU ? "Your turn" : `${this.game.names[seat]}’s turn`;
  }

  #enter(phase) {
    const { game, table } = this;
    if (phase === "over") this.#showEnding();
    else table.showResult(null);
    if (phase === "ask") {
      table.setMover(YOU);
      table.hush();
    }
    if (phase === "watch") return;
    announce(phase === "over" ? game.verdict : this.#prompt());
    // The focus follows the game, unless the person has taken it to some other part of the page.
    if (document.activeElement.closest(".bar, .side, dialog[open]")) return;
    // The hand and not a card in it, which would look picked.
    ({ ask: table.seats[YOU].hand, draw: table.pond, over: table.result })[phase].focus({ preventScroll: true });
  }

  #showEnding() {
    const { key, verdict, winners } = this.game;
    this.table.showResult(verdict, winners, byId("ending").content.cloneNode(true));
    this.table.setMover(null);
    this.coach.clear();
    byId("new-round").addEventListener("click", this.onNewRound);
    byId("review").href = `/replay?game=${key}`;
    byId("download").addEventListener("click", () => download(`records/${key}`, "gofish-game.jsonl").catch(report));
  }
}
