// The page's address keeps the game, the ask and the view, so that a reload or a link comes back to them.

const RETRY_MS = 1000;
let retry = null;

// Null if the address names no game.
export function readAddress() {
  const query = new URLSearchParams(location.search);
  const count = (name) => (/^\d+$/.test(query.get(name)) ? Number(query.get(name)) : null);
  const key = query.get("game");
  return key === null ? null : { key, step: count("ask") ?? 0, seat: count("seat"), player: query.get("player") };
}

// Another game is a new entry in the browser's history, and another ask or view is not.
export function writeAddress(place) {
  const { key, step, seat, player } = place;
  const given = Object.entries({ game: key, ask: step, player, seat }).filter(([, value]) => value !== null);
  const isNewGame = ![undefined, String(key)].includes(readAddress()?.key);
  clearTimeout(retry);
  try {
    history[isNewGame ? "pushState" : "replaceState"](null, "", `?${new URLSearchParams(given)}`);
  } catch {
    // Browsers allow only so many changes in a few seconds, which a held key outruns.
    retry = setTimeout(writeAddress, RETRY_MS, place);
  }
}
