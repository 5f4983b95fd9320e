// What the browser keeps: settings for good, and the game in play for as long as its tab.

function storage(name) {
  // A browser that blocks storage throws, and the game goes on without it.
  return {
    get(key) {
      try {
        return JSON.parse(window[name].getItem(`gofish.${key}`));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        window[name].setItem(`gofish.${key}`, JSON.stringify(value));
      } catch {}
    },
  };
}

export const settings = storage("localStorage");
export const thisTab = storage("sessionStorage");

export function rememberSwitch(input, onChange) {
  input.checked = settings.get(input.id) === true;
  input.addEventListener("change", () => {
    settings.set(input.id, input.checked);
    onChange();
  });
}
