// How much of the time a namespace's tables were fresh, by owner and by table.

import { h, patch } from "./dom.js";
import { DETAIL_PACE, Feed } from "./feed.js";
import { count, counted, duration, percent } from "./format.js";
import { currentQuery, link, linkToTable, linkWith } from "./links.js";
import { windowChoices } from "./panel-chart.js";
import { fact } from "./panel-summary.js";
import { call } from "./session.js";
import {
  filterField,
  following,
  grid,
  meter,
  none,
  note,
  panel,
  tableLink,
  tableName,
} from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { Identifier, NamespaceReport, Times } from "./types.js" */

const TIME_HEADINGS = ["Fresh", "#Stale", "#Late", "#Unknown", "#Breaches"];
const VIEWS_SHOWN = 200;

/** @typedef {NamespaceReport & { views: Identifier[] }} Loaded */

/**
 * @param {Visit} visit
 * @param {AbortSignal} signal
 * @returns {Promise<Loaded>}
 */
async function load(visit, signal) {
  await visit.caller();
  const { namespace, owner, window } = currentQuery();
  const query = { namespace: namespace?.trim(), owner: owner?.trim(), window };
  /** @type {NamespaceReport} */
  const report = await call("v1/freshness/report", { query, signal });
  if (!report.namespace) {
    return { ...report, views: [] };
  }
  const path = `v1/namespaces/${encodeURIComponent(report.namespace.join("\x1f"))}/views`;
  // Iceberg's lists are paged only with a token, and an empty parameter would be left out.
  const views = await call(`${path}?pageToken=&pageSize=${VIEWS_SHOWN}`, { signal });
  return { ...report, views: views.identifiers };
}

/** @param {Times} times */
function timeCells({ "time-ms": spent, "fresh-share": share, "breach-count": breaches }) {
  return [
    share === null
      ? none()
      : [h("span", { class: "figure" }, percent(share)), meter(share, "plain")],
    ...[spent.stale, spent.late, spent.unknown].map((ms) => (ms > 0 ? duration(ms) : none())),
    breaches > 0 ? count(breaches) : none(),
  ];
}

/** @param {Loaded} report */
function totals(report) {
  const { namespace, owner } = currentQuery();
  const share = report["fresh-share"];
  const tables = h(
    "a",
    { href: link("/", { namespace, owner }) },
    counted(report["table-count"], "table"),
  );
  return h(
    "dl",
    { class: "facts" },
    fact("Tables", tables),
    fact("Fresh", share === null ? none() : percent(share), "of their time"),
    fact("Breaches", count(report["breach-count"]), "times that one was stale"),
  );
}

/** @param {Loaded} report */
function byOwner({ owners }) {
  const rows = owners.map((one) => [
    one.owner
      ? h("a", { href: linkWith({ owner: one.owner }) }, h("bdi", {}, one.owner))
      : "no owner",
    count(one["table-count"]),
    ...timeCells(one),
  ]);
  return rows.length > 0
    ? grid("Owners", ["Owner", "#Tables", ...TIME_HEADINGS], rows)
    : note("No tables.");
}

/** @param {Loaded} report */
function byTable({ tables, "table-count": all }) {
  const rows = tables.map((one) => [
    tableLink(one.identifier),
    ...timeCells(one),
    one.owner ? h("bdi", {}, one.owner) : none(),
  ]);
  return [
    grid("Tables, the longest stale first", ["Table", ...TIME_HEADINGS, "Owner"], rows),
    tables.length < all && note(`These are the ${tables.length} that were stale the longest.`),
  ];
}

/** @param {Loaded} report */
function viewList({ views }) {
  const rows = views.map((view) => [h("a", { href: linkToTable(view, "view") }, tableName(view))]);
  return grid("Views", ["View"], rows);
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function reportPage(visit) {
  const feed = new Feed((signal) => load(visit, signal), DETAIL_PACE, visit.signal);
  const windows = h("nav", { class: "choices", "aria-label": "Window" });
  const filters = h(
    "div",
    { class: "filters", role: "search" },
    filterField("namespace", "Namespace", visit.signal),
    filterField("owner", "Owner", visit.signal),
    windows,
  );
  const summary = h(
    "section",
    { class: "panel", "aria-label": "Summary" },
    filters,
    following(feed, totals),
  );
  const [owners, tables, views] = [
    panel("By owner", following(feed, byOwner)),
    panel("By table", following(feed, byTable)),
    panel("Views", following(feed, viewList)),
  ];
  feed.watch(() => {
    patch(windows, windowChoices());
    owners.hidden = !feed.value;
    tables.hidden = !feed.value?.tables.length;
    views.hidden = !feed.value?.views.length;
  });
  return {
    title: "Report",
    content: [
      h("h1", {}, "Report"),
      h("div", { class: "stack cards" }, summary, owners, tables, views),
    ],
    loaded: feed.loaded,
    update: () => feed.restart(),
  };
}
