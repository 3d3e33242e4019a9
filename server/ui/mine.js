// "My tables": finds out which owner the user is, and goes on to that owner's tables.

import { h } from "./dom.js";
import { DETAIL_PACE, Feed } from "./feed.js";
import { count } from "./format.js";
import { currentQuery, link } from "./links.js";
import { call } from "./session.js";
import { keep, kept } from "./storage.js";
import { following, grid, note, panel } from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { Caller, NamespaceReport } from "./types.js" */

/** @param {Caller} caller */
function storageKey(caller) {
  return `freshberg.owner ${caller.principal ?? ""}`;
}

/**
 * Its own name and its groups', as a policy would write them.
 * @param {Caller} caller
 */
function namesOf({ principal, groups = [] }) {
  return [principal ?? "", ...groups].flatMap((name) => {
    const lower = name.toLowerCase();
    return [lower, lower.replace(/^(user|group):(.*\/)?/, "")];
  });
}

/** @param {Pick<NamespaceReport, "owners">} report */
function choices({ owners }) {
  const rows = owners.flatMap(({ owner, "table-count": tables }) =>
    owner
      ? [[h("button", { type: "button", value: owner }, h("bdi", {}, owner)), count(tables)]]
      : [],
  );
  return rows.length > 0
    ? [note("This browser remembers your choice."), grid("Owners", ["Owner", "#Tables"], rows)]
    : note("No table has an owner yet. Set ", h("code", {}, "owner"), " in a policy.");
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function minePage(visit) {
  const mayGuess = !currentQuery().choose;
  const open = (/** @type {string} */ owner) =>
    visit.signal.aborted || location.replace(link("/", { owner }));
  const feed = new Feed(
    async (signal) => {
      const caller = await visit.caller();
      const chosen = mayGuess && kept("localStorage", storageKey(caller));
      if (chosen) {
        open(chosen);
        return { owners: [] };
      }
      /** @type {NamespaceReport} */
      const { owners } = await call("v1/freshness/report", { query: { window: "1s" }, signal });
      const own = owners.flatMap(({ owner }) =>
        owner && namesOf(caller).includes(owner.toLowerCase()) ? owner : [],
      );
      if (mayGuess && own.length === 1) {
        open(own[0]);
      }
      return { owners: owners.sort((a, b) => (a.owner ?? "").localeCompare(b.owner ?? "")) };
    },
    DETAIL_PACE,
    visit.signal,
  );
  const list = following(feed, choices);
  list.addEventListener("click", async ({ target }) => {
    const owner = target instanceof Element && target.closest("button")?.value;
    if (owner) {
      keep("localStorage", storageKey(await visit.caller()), owner);
      open(owner);
    }
  });
  return {
    title: "My tables",
    content: [h("h1", {}, "My tables"), panel("Which owner are you?", list)],
  };
}
