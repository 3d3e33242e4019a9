// Starts the dashboard, and shows the page that the address names.

import { alertsPage } from "./alerts.js";
import { asApiError } from "./api.js";
import { bookmarkedAddress, returnToBookmark, setBookmark } from "./bookmark.js";
import { followCaller } from "./caller.js";
import { byId, h, spellOutInvisible } from "./dom.js";
import { eventsPage } from "./events.js";
import { SECOND_MS } from "./format.js";
import { enableKeys } from "./keys.js";
import { lakePage } from "./lake.js";
import { currentPath, currentPlace } from "./links.js";
import { loginPage } from "./login.js";
import { maintenancePage } from "./maintenance.js";
import { minePage } from "./mine.js";
import { isBackFromProvider } from "./provider.js";
import { reportPage } from "./report.js";
import { finishSignIn, renewIfDue, sessionEvents, signOut } from "./session.js";
import { tablePage } from "./table.js";
import { enableThemes } from "./theme.js";
import { viewPage } from "./view.js";
import { note } from "./widgets.js";

/** @import { Caller } from "./types.js" */

/**
 * @typedef {object} Visit
 * @property {AbortSignal} signal Ends when the page is left.
 * @property {() => Promise<Caller>} caller
 * @property {() => Promise<Caller>} recheckCaller
 */

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Node[]} content
 * @property {HTMLElement} [focus]
 * @property {Promise<unknown>} [loaded] Of a list: its rows are there.
 * @property {() => void} [update] Called when only the address's parameters change.
 */

/** @type {{ path: string | null, page: Page, end: AbortController } | undefined} */
let shown;
/** By the time of a `hashchange`, the browser has only the new one. */
let left = { address: location.hash, page: currentPlace().page };

/**
 * @param {string | null} path Null for the login, which stands in for any page.
 * @param {(visit: Visit) => Page} open
 */
function show(path, open) {
  const isFirst = !shown;
  shown?.end.abort();
  const end = new AbortController();
  const page = open({ signal: end.signal, ...followCaller(end.signal) });
  shown = { path, page, end };
  document.title = spellOutInvisible(`${page.title} · Freshberg`);
  const main = byId("main");
  main.replaceChildren(...page.content);
  if (!isFirst) {
    (page.focus ?? main).focus();
    scrollTo(0, 0);
  }
  if (page.loaded) {
    returnToBookmark(page.loaded, end.signal);
  }
  for (const link of document.querySelectorAll("a")) {
    const name = link.dataset.page;
    if (name) {
      link.ariaCurrent = path !== null && name === currentPlace().page ? "page" : null;
      link.setAttribute("href", bookmarkedAddress(name) ?? `#/${name === "lake" ? "" : name}`);
    }
  }
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
function openPlace(visit) {
  const place = currentPlace();
  if ("table" in place) {
    return { table: tablePage, view: viewPage }[place.page](visit, place.table);
  }
  if (place.page === "unknown") {
    const advice = note("The link may be cut short. ", h("a", { href: "#/" }, "See all tables"));
    return { title: "No such page", content: [h("h1", {}, "There is no such page"), advice] };
  }
  const pages = {
    lake: lakePage,
    mine: minePage,
    report: reportPage,
    maintenance: maintenancePage,
    alerts: alertsPage,
    events: eventsPage,
  };
  return pages[place.page](visit);
}

function route() {
  const { page } = currentPlace();
  if (page === "table" && left.page !== "table") {
    setBookmark(left.page, left.address);
  }
  left = { address: location.hash, page };
  if (shown?.path === currentPath()) {
    shown.page.update?.();
  } else {
    show(currentPath(), openPlace);
  }
}

/**
 * @param {boolean} hasExpired
 * @param {string} [failure] Why signing in at the provider did not work.
 */
function showLogin(hasExpired, failure) {
  if (shown?.path !== null) {
    byId("sign-out").hidden = true;
    show(null, () => loginPage(hasExpired, route, failure));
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
if (isBackFromProvider()) {
  finishSignIn().then(route, (thrown) => showLogin(false, asApiError(thrown).explanation));
} else {
  route();
}
