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

// Only in this tab, and only while `--coach` names the same `offered` policy: a new flag wins.
export function rememberAdviser(picker, offered) {
  const kept = thisTab.get("adviser");
  if (kept?.offered === offered && [...picker.options].some(({ value }) => value === kept.chosen)) {
    picker.value = kept.chosen;
  }
  picker.addEventListener("change", () => thisTab.set("adviser", { offered, chosen: picker.value }));
}

export function rememberSwitch(input, onChange) {
  input.checked = settings.get(input.id) === true;
  input.addEventListener("change", () => {
    settings.set(input.id, input.checked);
    onChange();
  });
}
