// Keyboard shortcuts. index.html lists them for the user.

import { byId } from "./dom.js";
import { currentPlace } from "./links.js";

/** @param {number} step */
function moveAmongTables(step) {
  const links = [...document.querySelectorAll("a")].filter((link) => link.matches(".table-link"));
  const index = links.findIndex((link) => link === document.activeElement);
  links[index < 0 ? 0 : index + step]?.focus();
}

function search() {
  const focus = () => document.getElementsByName("search")[0]?.focus();
  if (currentPlace().page === "lake") {
    focus();
  } else {
    addEventListener("hashchange", focus, { once: true });
    location.hash = "#/";
  }
}

function showKeys() {
  /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

/** @type {Map<string, () => void>} */
const SHORTCUTS = new Map([
  ["/", search],
  ["j", () => moveAmongTables(1)],
  ["k", () => moveAmongTables(-1)],
  ["t", () => location.assign("#/")],
  ["m", () => location.assign("#/maintenance")],
  ["e", () => location.assign("#/events")],
  ["?", showKeys],
]);

/**
 * @param {KeyboardEvent} event
 * @param {Element} target
 */
function actionFor(event, target) {
  if (event.ctrlKey || event.metaKey || event.altKey) {
    return undefined;
  }
  if (target.matches("input[type=search]")) {
    return event.key === "ArrowDown" ? () => moveAmongTables(1) : undefined;
  }
  // Within a form, a stray letter must not leave the page and lose what was typed. A dialog
  // that has just closed keeps the focus until the next frame.
  return target.closest("form, dialog")?.checkVisibility() ? undefined : SHORTCUTS.get(event.key);
}

export function enableKeys() {
  byId("show-keys").addEventListener("click", showKeys);
  addEventListener("keydown", (event) => {
    const action = event.target instanceof Element && actionFor(event, event.target);
    if (action) {
      event.preventDefault();
      action();
    }
  });
}
