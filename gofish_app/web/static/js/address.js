// The page's address keeps the game, the ask, the view and the list's filter, so that a reload or a
// link comes back to them.

const RETRY_MS = 1000;
let retry = null;

// Null if the address names no game.
export function readAddress() {
  const query = new URLSearchParams(location.search);
  const count = (name) => (/^\d+$/.test(query.get(name)) ? Number(query.get(name)) : null);
  const key = query.get("game");
  const filter = { player: query.get("find"), outcome: query.get("outcome") };
  return key === null ? null : { key, step: count("ask") ?? 0, seat: count("seat"), player: query.get("player"), filter };
}

// Another game is a new entry in the browser's history, and another ask or view is not.
export function writeAddress(place) {
  const { key, step, seat, player, filter } = place;
  const fields = { game: key, ask: step, player, seat, find: filter?.player, outcome: filter?.outcome };
  const given = Object.entries(fields).filter(([, value]) => (value ?? null) !== null);
  const isNewGame = ![undefined, String(key)].includes(readAddress()?.key);
  clearTimeout(retry);
  try {
    history[isNewGame ? "pushState" : "replaceState"](null, "", `?${new URLSearchParams(given)}`);
  } catch {
    // Browsers allow only so many changes in a few seconds, which a held key outruns.
    retry = setTimeout(writeAddress, RETRY_MS, place);
  }
}
