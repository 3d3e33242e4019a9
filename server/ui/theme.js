// Light or dark: as the system has it, unless the user chooses.

import { byId } from "./dom.js";
import { keep, kept } from "./storage.js";

const KEY = "freshberg.theme";
const THEMES = ["auto", "light", "dark"];

/** @param {string} theme */
function apply(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
}

export function enableThemes() {
  let index = Math.max(THEMES.indexOf(kept("localStorage", KEY) ?? ""), 0);
  apply(THEMES[index]);
  byId("theme").addEventListener("click", () => {
    index = (index + 1) % THEMES.length;
    keep("localStorage", KEY, THEMES[index]);
    apply(THEMES[index]);
  });
}
