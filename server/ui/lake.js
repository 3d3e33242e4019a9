// All tables, worst first. The server counts, searches and pages, so their number does not matter.

import { connectGuide } from "./connect.js";
import { h, patch } from "./dom.js";
import { evidenceWords } from "./evidence.js";
import { Feed, VERDICT_PACE } from "./feed.js";
import { count, counted, duration } from "./format.js";
import { chosen, currentQuery, linkToggling, linkWith } from "./links.js";
import { showLiveness } from "./liveness.js";
import { call } from "./session.js";
import { sourcesPanel } from "./sources.js";
import { suggestForTables } from "./suggestions.js";
import {
  ageAgainstLimit,
  badge,
  choice,
  filterField,
  grid,
  none,
  note,
  pager,
  rendered,
  scrollUpForPaging,
  tableLink,
} from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { Caller, Contract, Health, Overview, Status, Warehouses } from "./types.js" */

const PAGE_SIZE = 50;

/** @typedef {Overview & Warehouses & { isFiltered: boolean, caller: Caller }} Lake */

/**
 * @param {Visit} visit
 * @param {AbortSignal} signal
 * @returns {Promise<Lake>}
 */
async function load(visit, signal) {
  const { status, health, search, namespace, owner, page } = currentQuery();
  const filters = { status, health, search, namespace: namespace?.trim(), owner: owner?.trim() };
  const query = { ...filters, pageToken: page, pageSize: String(PAGE_SIZE) };
  const caller = await visit.caller();
  /** @type {[Overview, Warehouses]} */
  const [overview, named] = await Promise.all([
    call("v1/freshness", { query, signal }),
    call("v1/warehouses", { signal }),
  ]);
  // An empty list may be the first sign that a grant is gone.
  const isInDoubt = overview.matching.total === 0 && caller.principal !== null;
  return {
    ...overview,
    ...named,
    isFiltered: Object.values(filters).some(Boolean),
    caller: isInDoubt ? await visit.recheckCaller() : caller,
  };
}

/**
 * Each count is also the filter for its tables, if it has any.
 * @param {"status" | "health"} parameter
 * @param {string} title
 * @param {Record<string, number>} counts
 */
function tiles(parameter, title, counts) {
  const links = Object.entries(counts).map(([verdict, number]) => {
    const isChosen = chosen(parameter).includes(verdict);
    const tile = choice(
      (isChosen || number > 0) && linkToggling(parameter, verdict),
      isChosen,
      h("strong", {}, count(number)),
      " ",
      badge(/** @type {Status | Health} */ (verdict)),
    );
    tile.className = `tile ${number > 0 ? verdict : "zero"}`;
    return tile;
  });
  return h("section", { "aria-label": title }, h("h2", {}, title), h("div", {}, links));
}

/** @param {Contract} contract */
function watermarkLag({ watermark, reasons }) {
  if (watermark["lag-ms"] === null) {
    return none();
  }
  const isOver = reasons.includes("watermark-behind");
  return [
    h("span", { class: "figure" }, duration(watermark["lag-ms"])),
    isOver && h("small", { class: "stale" }, "over its limit"),
  ];
}

/** @param {Contract} contract */
function evidence(contract) {
  const { label, meaning } = evidenceWords(contract);
  const words = [label, contract["as-of"].pending && "pending"].filter(Boolean).join(", ");
  return words && h("small", { title: meaning }, `evidence: ${words}`);
}

/** @param {Overview["tables"][number]} table */
function row({ identifier, freshness }) {
  const { warning, health, owner } = freshness;
  const remark = warning ?? (health.status !== "healthy" && health.findings[0]?.message);
  return [
    badge(freshness.status),
    [tableLink(identifier), remark && h("small", { class: "remark" }, remark)],
    [ageAgainstLimit(freshness), evidence(freshness)],
    watermarkLag(freshness),
    badge(health.status),
    owner ? h("a", { href: linkWith({ owner }), class: "plain" }, h("bdi", {}, owner)) : none(),
  ];
}

/** @param {Lake} lake */
function list(lake) {
  const headings = ["Status", "Table", "Age / limit", "Watermark lag", "Health", "Owner"];
  const isBehind = lake.pending > 0;
  return [
    isBehind &&
      note(
        "Many tables have just changed. Until the server has caught up, ",
        `${count(lake.pending)} count as unknown, and the list goes by name.`,
      ),
    lake.tables.length > 0
      ? grid(isBehind ? "Tables, by name" : "Tables, worst first", headings, lake.tables.map(row))
      : !isBehind && note("No table matches. ", h("a", { href: "#/" }, "Show all tables")),
    pager(lake, isBehind ? "First" : "Worst", `Next ${PAGE_SIZE}`),
  ];
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function lakePage(visit) {
  const feed = new Feed((signal) => load(visit, signal), VERDICT_PACE, visit.signal);
  showLiveness(feed, visit.signal);
  const counts = h("div", { class: "counts" });
  const tally = h("span", { class: "tally" });
  const tables = h("div", { class: "lake" });
  const proposals = h("div");
  const filters = h(
    "div",
    { class: "filters", role: "search" },
    filterField("search", "Search tables", visit.signal, "input"),
    filterField("namespace", "Namespace", visit.signal),
    filterField("owner", "Owner", visit.signal),
    suggestForTables(() => currentQuery().namespace?.trim(), proposals),
    tally,
  );
  const listing = h(
    "div",
    {},
    counts,
    h("section", { class: "panel" }, filters, proposals, tables),
  );
  const guide = h("div");
  const sources = h("div", { class: "sources" });
  feed.watch(() => {
    const lake = feed.value;
    const isEmpty = lake !== undefined && !lake.isFiltered && lake.matching.total === 0;
    listing.hidden = isEmpty;
    const followed = lake && sourcesPanel(lake);
    sources.hidden = !followed;
    patch(sources, followed);
    patch(guide, isEmpty && !followed && connectGuide(lake.caller));
    patch(
      counts,
      lake && tiles("status", "Freshness", lake.matching.counts),
      lake && tiles("health", "Health", lake.matching["health-counts"]),
    );
    patch(
      tally,
      lake && counted(lake.matching.total, "table"),
      (lake?.isFiltered || feed.error?.isRefusal) && [" ", h("a", { href: "#/" }, "Clear filters")],
      currentQuery().owner && [" ", h("a", { href: "#/mine?choose=1" }, "Choose my owner")],
    );
    patch(tables, rendered(feed, list));
  });
  return {
    title: "Tables",
    content: [h("h1", { class: "unseen" }, "Tables"), sources, listing, guide],
    loaded: feed.loaded,
    update() {
      scrollUpForPaging();
      feed.restart();
    },
  };
}
