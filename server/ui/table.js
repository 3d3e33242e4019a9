// One table. This file holds the feeds; each panel is a module that follows some of them.

import { ApiError, tablePath } from "./api.js";
import { h, patch } from "./dom.js";
import { DETAIL_PACE, Feed, VERDICT_PACE } from "./feed.js";
import { dotted } from "./format.js";
import { currentQuery, link, linkToEvents, linkToReport } from "./links.js";
import { showLiveness } from "./liveness.js";
import { chartPanel } from "./panel-chart.js";
import { commitsPanel } from "./panel-commits.js";
import { filesPanel } from "./panel-files.js";
import { findingsPanel } from "./panel-findings.js";
import { graphPanel } from "./panel-graph.js";
import { maintenancePanel } from "./panel-maintenance.js";
import { partitionsPanel } from "./panel-partitions.js";
import { policyPanel } from "./panel-policy.js";
import { refsPanel } from "./panel-refs.js";
import { schemaPanel } from "./panel-schema.js";
import { silencePanel } from "./panel-silence.js";
import { summaryPanel } from "./panel-summary.js";
import { DOWNSTREAM_SHOWN, downstreamPanel, upstreamsPanel } from "./panel-upstreams.js";
import { writersPanel } from "./panel-writers.js";
import { call, holds } from "./session.js";
import { badge, muted, note, rendered, tableLink, tableName } from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { Maintenance } from "./panel-maintenance.js" */
/** @import { Contract, Downstream, Events, History, Identifier, Metadata, Partitions, Policy, Privilege, Report, Series, Upstreams } from "./types.js" */

/**
 * @typedef {object} Table What a panel is given.
 * @property {Identifier} identifier
 * @property {"table"} kind
 * @property {Visit} visit
 * @property {Feed<{ contract: Contract, readers: Downstream, parts: Partitions & { mayRetire: boolean } } & Upstreams>} verdict Every status on the page.
 * @property {Feed<Report>} report Always of the default window: a long one is slow on a busy table.
 * @property {Feed<Series>} series Of the window that the address names.
 * @property {Feed<History>} history
 * @property {Feed<Policy & { mayEdit: boolean }>} policy
 * @property {Feed<Maintenance>} maintenance
 * @property {Feed<Metadata | null>} metadata Null for a caller who may not read the table.
 */

const PARTITIONS_READ = 200;
const COMMITS_PER_PAGE = 10;
const RUNS_SHOWN = 5;

/** @type {((table: Table) => HTMLElement)[]} These span the page, and the rest share two columns. */
const WIDE_PANELS = [
  summaryPanel,
  silencePanel,
  findingsPanel,
  chartPanel,
  partitionsPanel,
  graphPanel,
  upstreamsPanel,
  downstreamPanel,
  maintenancePanel,
  commitsPanel,
];
const LEFT_PANELS = [filesPanel, writersPanel, refsPanel];
const RIGHT_PANELS = [policyPanel, schemaPanel];

/**
 * @param {Visit} visit
 * @param {Identifier} identifier
 * @returns {Table}
 */
function openFeeds(visit, identifier) {
  /** @typedef {(path: string, query?: Record<string, string>) => Promise<any>} Get */
  /** @type {<T>(load: (get: Get) => Promise<T>, pace?: typeof DETAIL_PACE) => Feed<T>} */
  const feed = (load, pace = DETAIL_PACE) =>
    new Feed(
      async (signal) => {
        // One refusal for the audit log is enough: the verdict's, which names what is missing.
        const caller = await visit.caller();
        if (pace === DETAIL_PACE && !holds(caller, "monitor", identifier)) {
          throw new ApiError(403, "you have no grant on this table");
        }
        return load((path, query) => call(tablePath(identifier) + path, { query, signal }));
      },
      pace,
      visit.signal,
    );
  const may = async (/** @type {Privilege} */ privilege) =>
    holds(await visit.caller(), privilege, identifier);
  return {
    identifier,
    kind: "table",
    visit,
    verdict: feed(async (get) => {
      const contract = await get("/freshness");
      // An answer may be the first sign of a new grant, which the other feeds wait for.
      if (!(await may("monitor"))) {
        await visit.recheckCaller();
      }
      const [upstreams, readers, parts] = await Promise.all([
        get("/freshness/upstreams"),
        get("/freshness/downstream", { limit: String(DOWNSTREAM_SHOWN) }),
        get("/freshness/partitions", { pageSize: String(PARTITIONS_READ) }),
      ]);
      return {
        contract,
        readers,
        parts: { ...parts, mayRetire: await may("write") },
        ...upstreams,
      };
    }, VERDICT_PACE),
    report: feed((get) => get("/freshness/report")),
    series: feed((get) => get("/freshness/series", { window: currentQuery().window })),
    history: feed((get) =>
      get("/freshness/history", {
        pageToken: currentQuery().page,
        pageSize: String(COMMITS_PER_PAGE),
      }),
    ),
    policy: feed(async (get) => ({
      ...(await get("/freshness/policy")),
      mayEdit: await may("write"),
    })),
    maintenance: feed(async (get) => ({
      ...(await get("/maintenance")),
      runs: (await get("/maintenance/runs", { pageSize: String(RUNS_SHOWN) })).runs,
      mayRun: await may("admin"),
    })),
    metadata: feed(async (get) =>
      (await may("read")) ? (await get("", { snapshots: "refs" })).metadata : null,
    ),
  };
}

/**
 * Brings the other feeds up to date when the contract shows that something happened.
 * @param {Table} table
 */
function hastenOnChange({ verdict, report, series, history, policy, maintenance, metadata }) {
  /** @type {string | undefined} */
  let last;
  verdict.watch(() => {
    if (!verdict.value && !verdict.error) {
      return;
    }
    const contract = verdict.value?.contract;
    const signs = JSON.stringify([
      verdict.error?.status,
      contract?.status,
      contract?.["as-of"]["snapshot-id"],
      contract?.watermark.time,
      contract?.health.status,
      contract?.policy,
    ]);
    if (last !== undefined && signs !== last) {
      [report, series, history, policy, maintenance, metadata].forEach((feed) => feed.hasten());
    }
    last = signs;
  });
}

/**
 * @param {Identifier} identifier
 * @param {Contract | undefined} contract
 */
function heading(identifier, contract) {
  const facts = [
    contract?.owner && h("span", {}, muted("Owner "), h("bdi", {}, contract.owner)),
    contract?.authority && muted(contract.authority.replaceAll("-", " ")),
    h("a", { href: linkToEvents(identifier) }, "Its events"),
    h("a", { href: linkToReport(identifier.namespace) }, "Its namespace"),
  ];
  return [
    h("h1", {}, tableName(identifier)),
    contract &&
      h("span", { class: "verdicts" }, badge(contract.status), badge(contract.health.status)),
    h("span", { class: "about" }, facts),
  ];
}

/**
 * Where a table that is not found has gone. The last event under its name knows.
 * @param {Table} table
 */
function whereabouts({ identifier, verdict, visit }) {
  const element = h("div");
  const isGone = () => verdict.error?.status === 404;
  const home = new Feed(
    async (signal) => {
      if (!isGone()) {
        return null;
      }
      const table = [...identifier.namespace, identifier.name].join(".");
      const query = { table, order: "newest", pageSize: "1" };
      /** @type {Events} */
      const { events, moved } = await call("v1/freshness/events", { query, signal });
      return moved[events[0]?.id] ?? null;
    },
    DETAIL_PACE,
    visit.signal,
  );
  const show = () => {
    const search = h("a", { href: link("/", { search: identifier.name }) }, "Search for its name");
    const words = home.value
      ? note("It was renamed to ", tableLink(home.value))
      : note("It may have been renamed or dropped. ", search);
    patch(element, isGone() && words);
  };
  let wasGone = false;
  verdict.watch(() => {
    if (isGone() && !wasGone) {
      home.refresh();
    }
    wasGone = isGone();
    show();
  });
  home.watch(show);
  return element;
}

/**
 * @param {Visit} visit
 * @param {Identifier} identifier
 * @returns {Page}
 */
export function tablePage(visit, identifier) {
  const table = openFeeds(visit, identifier);
  const { verdict } = table;
  showLiveness(verdict, visit.signal);
  hastenOnChange(table);
  const open = (/** @type {typeof WIDE_PANELS} */ panels) =>
    h(
      "div",
      { class: "stack" },
      panels.map((panel) => {
        const element = panel(table);
        element.classList.toggle("cards", panel !== maintenancePanel);
        return element;
      }),
    );
  const body = open(WIDE_PANELS);
  body.append(h("div", { class: "columns" }, open(LEFT_PANELS), open(RIGHT_PANELS)));
  const title = h("header", { class: "title" });
  const absence = h("div");
  verdict.watch(() => {
    patch(title, heading(identifier, verdict.value?.contract));
    body.hidden = !verdict.value;
    patch(
      absence,
      rendered(verdict, () => null),
    );
  });
  return {
    title: dotted(identifier),
    content: [title, absence, whereabouts(table), body],
    update: () => [table.series, table.history].forEach((feed) => feed.restart()),
  };
}
