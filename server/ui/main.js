// Starts the dashboard, and shows the page that the address names.

import { byId, h, spellOutInvisible } from "./dom.js";
import { eventsPage } from "./events.js";
import { SECOND_MS } from "./format.js";
import { enableKeys } from "./keys.js";
import { lakePage } from "./lake.js";
import { currentPath, currentPlace } from "./links.js";
import { loginPage } from "./login.js";
import { maintenancePage } from "./maintenance.js";
import { call, renewIfDue, sessionEvents, signOut } from "./session.js";
import { tablePage } from "./table.js";
import { enableThemes } from "./theme.js";
import { note } from "./widgets.js";

/** @import { Caller } from "./types.js" */

/**
 * @typedef {object} Visit
 * @property {AbortSignal} signal Ends when the page is left.
 * @property {() => Promise<Caller>} caller
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Node[]} content
 * @property {HTMLElement} [focus]
 * @property {() => void} [update] Called when only the address's parameters change.
 */

/** @type {{ path: string | null, page: Page, end: AbortController } | undefined} */
let shown;

/** Asked anew for each page, since grants change. */
function askWhoCalls() {
  /** @type {Promise<Caller> | undefined} */
  let asking;
  const ask = async () => {
    /** @type {Caller} */
    const caller = await call("v1/access/me");
    byId("sign-out").hidden = caller.principal === null;
    byId("sign-out").textContent = spellOutInvisible(`Sign out ${caller.principal}`);
    return caller;
  };
  return () =>
    (asking ??= ask().catch((thrown) => {
      asking = undefined;
      throw thrown;
    }));
}

/**
 * @param {string | null} path Null for the login, which stands in for any page.
 * @param {(visit: Visit) => Page} open
 */
function show(path, open) {
  const isFirst = !shown;
  shown?.end.abort();
  const end = new AbortController();
  const page = open({ signal: end.signal, caller: askWhoCalls() });
  shown = { path, page, end };
  document.title = spellOutInvisible(`${page.title} · Freshberg`);
  const main = byId("main");
  main.replaceChildren(...page.content);
  for (const link of document.querySelectorAll("[data-page]")) {
    const isCurrent = path !== null && link.getAttribute("data-page") === currentPlace().page;
    link.ariaCurrent = isCurrent ? "page" : null;
  }
  if (!isFirst) {
    (page.focus ?? main).focus();
    scrollTo(0, 0);
  }
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
function openPlace(visit) {
  const place = currentPlace();
  if (place.page === "table") {
    return tablePage(visit, place.table);
  }
  if (place.page === "unknown") {
    const advice = note("The link may be cut short. ", h("a", { href: "#/" }, "See all tables"));
    return { title: "No such page", content: [h("h1", {}, "There is no such page"), advice] };
  }
  return { lake: lakePage, maintenance: maintenancePage, events: eventsPage }[place.page](visit);
}

function route() {
  if (shown?.path === currentPath()) {
    shown.page.update?.();
  } else {
    show(currentPath(), openPlace);
  }
}

/** @param {boolean} hasExpired */
function showLogin(hasExpired) {
  if (shown?.path !== null) {
    byId("sign-out").hidden = true;
    show(null, () => loginPage(hasExpired, route));
  }
}

/** @param {HTMLElement} button */
async function copy(button) {
  try {
    await navigator.clipboard.writeText(button.dataset.copy ?? "");
    byId("announcement").textContent = button.textContent = "Copied";
  } catch {
    // A page that came by plain HTTP from another machine has no clipboard.
    getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
    byId("announcement").textContent = button.textContent = "Selected";
  }
}

addEventListener("hashchange", route);
addEventListener("click", ({ target }) => {
  if (target instanceof HTMLElement && target.dataset.copy !== undefined) {
    copy(target);
  }
});
sessionEvents.addEventListener("refused", (event) => {
  showLogin(/** @type {CustomEvent<boolean>} */ (event).detail);
});
byId("sign-out").addEventListener("click", () => {
  signOut();
  showLogin(false);
});
byId("skip").addEventListener("click", () => byId("main").focus());
setInterval(renewIfDue, SECOND_MS / 2);
enableThemes();
enableKeys();
route();
