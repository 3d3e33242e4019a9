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

/** @param {string} page */
function goTo(page) {
  /** @type {HTMLElement} */ (document.querySelector(`[data-page=${page}]`)).click();
}

function showKeys() {
  /** @type {HTMLDialogElement} */ (byId("keys")).showModal();
}

/** @type {Map<string, () => void>} */
const SHORTCUTS = new Map([
  ["/", search],
  ["j", () => moveAmongTables(1)],
  ["k", () => moveAmongTables(-1)],
  ["t", () => goTo("lake")],
  ["y", () => goTo("mine")],
  ["r", () => goTo("report")],
  ["m", () => goTo("maintenance")],
  ["e", () => goTo("events")],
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
  // While a form is open, a stray letter must not leave the page and lose what was typed. A click
  // beside a field takes the focus out of the form, so it does not matter where that is.
  return [...document.forms].some((form) => form.checkVisibility())
    ? undefined
    : SHORTCUTS.get(event.key);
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
