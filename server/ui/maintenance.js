// What is due on all tables, and the latest runs.

import { h } from "./dom.js";
import { DETAIL_PACE, Feed, VERDICT_PACE } from "./feed.js";
import { currentQuery, link } from "./links.js";
import { showLiveness } from "./liveness.js";
import { call } from "./session.js";
import {
  RUN_HEADINGS,
  operationName,
  runCells,
  signalAgainstThreshold,
  stateWithReason,
  whenDue,
} from "./maintenance-steps.js";
import {
  filterField,
  following,
  grid,
  note,
  pager,
  panel,
  scrollUpForPaging,
  tableLink,
} from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { DueTables, Run } from "./types.js" */

const PAGE_SIZE = 20;
const MOST_REQUESTS = 10;
const RUNS_SHOWN = 20;

/**
 * The catalog looks at a page of tables and lists those with work, so a page may be empty.
 * @param {AbortSignal} signal
 */
async function loadDue(signal) {
  const { namespace, page } = currentQuery();
  /** @type {DueTables} */
  const due = { tables: [], "next-page-token": page ?? null };
  for (let asked = 0; asked < MOST_REQUESTS && due.tables.length < PAGE_SIZE; asked++) {
    const query = {
      namespace: namespace?.trim(),
      pageToken: due["next-page-token"],
      pageSize: String(PAGE_SIZE),
    };
    /** @type {DueTables} */
    const answer = await call("v1/maintenance", { query, signal });
    due.tables.push(...answer.tables);
    due["next-page-token"] = answer["next-page-token"];
    if (!due["next-page-token"]) {
      break;
    }
  }
  return due;
}

/** @param {DueTables} due */
function dueList(due) {
  const rows = due.tables.flatMap(({ identifier, maintenance }) =>
    maintenance.operations.map((step) => [
      tableLink(identifier, JSON.stringify([identifier, step.operation])),
      operationName(step.operation),
      stateWithReason(step),
      signalAgainstThreshold(step.signal),
      whenDue(step, maintenance["evaluated-at"]),
      maintenance.mode === "run" && maintenance["dry-run"] ? "dry run" : maintenance.mode,
    ]),
  );
  const headings = ["Table", "Operation", "State", "Signal / threshold", "Due", "Mode"];
  const isWhole = !due["next-page-token"] && !currentQuery().page;
  return [
    rows.length > 0
      ? grid("What is due, worst table first", headings, rows)
      : note(isWhole ? "No table calls for maintenance." : "Nothing is due on this page."),
    pager(due, "Worst", "Next"),
  ];
}

/** @param {Run[]} runs */
function runList(runs) {
  const rows = runs.map((run) => [tableLink(run.identifier, run.id), ...runCells(run)]);
  return rows.length > 0
    ? grid("Runs, newest first", ["Table", ...RUN_HEADINGS], rows)
    : note(
        "None yet. What is due is run for tables whose policy has ",
        h("code", {}, "maintenance=run"),
        ".",
      );
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function maintenancePage(visit) {
  const due = new Feed(loadDue, DETAIL_PACE, visit.signal);
  /** @type {Feed<Run[]>} */
  const runs = new Feed(
    async (signal) => {
      await visit.caller();
      return (
        await call("v1/maintenance/runs", { query: { pageSize: String(RUNS_SHOWN) }, signal })
      ).runs;
    },
    VERDICT_PACE,
    visit.signal,
  );
  showLiveness(runs, visit.signal);
  /** @type {string | undefined} */
  let last;
  runs.watch(() => {
    const signs = runs.value?.map((run) => run.id + run.state).join();
    if (last !== undefined && signs !== last) {
      due.hasten();
    }
    last = signs;
  });
  const older = h("a", { href: link("/events", { type: "maintenance" }) }, "All runs");
  const panels = [
    panel("Due", following(due, dueList), filterField("namespace", "Namespace", visit.signal)),
    panel("Recent runs of all tables", following(runs, runList), older),
  ];
  return {
    title: "Maintenance",
    content: [h("h1", {}, "Maintenance"), h("div", { class: "stack maintenance-page" }, panels)],
    loaded: Promise.all([due.loaded, runs.loaded]),
    update() {
      scrollUpForPaging();
      due.restart();
    },
  };
}
