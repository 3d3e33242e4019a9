// What the person on call needs first: the warning, the snapshot, its time, the last compaction.

import { h, patch } from "./dom.js";
import { evidenceWords } from "./evidence.js";
import { count, counted, dateTime, duration, origin } from "./format.js";
import { ageAgainstLimit, copyButton, muted, rendered, snapshotId, timestamp } from "./widgets.js";

/** @import { Content } from "./dom.js" */
/** @import { Table } from "./table.js" */
/** @import { Contract, Report } from "./types.js" */

/**
 * @param {string} name
 * @param {Content} value
 * @param {Content[]} remarks
 */
export function fact(name, value, ...remarks) {
  return h(
    "div",
    { role: "group", "aria-label": name },
    h("dt", {}, name),
    h("dd", { class: "value" }, value),
    remarks.map((remark) => remark && h("dd", {}, remark)),
  );
}

/**
 * By the catalog's clock, since the browser's may be wrong.
 * @param {Contract} contract
 * @param {string} time
 */
function relative(contract, time) {
  const ms = Date.parse(contract["evaluated-at"]) - Date.parse(time);
  return ms < 0 ? `in ${duration(-ms)}` : `${duration(ms)} ago`;
}

/** @param {Contract} contract */
function snapshot(contract) {
  const id = contract["as-of"]["snapshot-id"];
  const { "source-as-of": source, "source-seen-at": seen } = contract;
  return fact(
    "Current snapshot",
    id ? [snapshotId(id), copyButton(id, "the snapshot id")] : muted("none"),
    source && `made from input as of ${dateTime(source)} UTC`,
    seen && `seen at its source ${relative(contract, seen)}`,
  );
}

/** @param {Contract} contract */
function lastData(contract) {
  const { "committed-at": time, clock } = contract["as-of"];
  const heartbeat = contract["last-heartbeat-at"];
  return fact(
    "Last data commit",
    time ? timestamp(time) : muted("none known"),
    time && relative(contract, time) + (clock === "writer" ? ", by its writer's clock" : ""),
    heartbeat && `last heartbeat ${relative(contract, heartbeat)}`,
  );
}

/** @param {Contract} contract */
function evidence(contract) {
  const { label, meaning } = evidenceWords(contract);
  return fact(
    "Evidence",
    label ?? muted("none"),
    meaning,
    contract["as-of"].pending && "A commit is still being read, and may change the age.",
  );
}

/** @param {Contract} contract */
function age(contract) {
  const { "stale-at": staleAt, policy } = contract;
  const hasTurned = staleAt !== null && staleAt < contract["evaluated-at"];
  return fact(
    "Age / limit",
    ageAgainstLimit(contract),
    staleAt && `${hasTurned ? "turned" : "turns"} stale ${relative(contract, staleAt)}`,
    policy.from && `limit from ${origin(policy.from)}`,
  );
}

/** @param {Contract} contract */
function watermark({ watermark: mark }) {
  const { time, kind, source, pending, reason, "lag-ms": lagMs } = mark;
  if (time === null) {
    return fact("Watermark", muted("none"), reason);
  }
  return fact(
    "Watermark",
    timestamp(time),
    `${duration(lagMs ?? 0)} behind${pending ? ", still reading" : ""}`,
    `${kind}, from ${source?.replace(":", " ")}`,
    mark["lateness-learned"] &&
      `allows for rows that have come ${duration(mark["allowed-lateness-ms"] ?? 0)} late`,
  );
}

/** @param {NonNullable<Report["last-compaction"]>} compaction */
function compactionEffect(compaction) {
  const before = compaction["files-before"] ?? compaction["files-removed"];
  const after = compaction["files-after"] ?? compaction["files-added"];
  return `${count(before)} → ${counted(after, "file")}`;
}

/**
 * @param {Contract} contract
 * @param {Table["report"]} report
 */
function lastCompaction(contract, report) {
  const last = report.value?.["last-compaction"];
  if (!last) {
    return fact(
      "Last compaction",
      rendered(report, () => muted("none recorded")),
    );
  }
  return fact(
    "Last compaction",
    timestamp(last["committed-at"]),
    `${relative(contract, last["committed-at"])}, ${compactionEffect(last)}`,
    snapshotId(last["snapshot-id"]),
  );
}

/** @param {Contract} contract */
function warning({ status, warning: text, reasons }) {
  return (
    text &&
    h(
      "div",
      { class: `callout ${status}` },
      h("p", {}, text),
      copyButton(text, "the warning"),
      h(
        "small",
        {},
        reasons.map((reason) => h("code", {}, reason)),
      ),
    )
  );
}

/** @param {Contract} contract */
export function viewSummary(contract) {
  const facts = [lastData, age, watermark, evidence].map((render) => render(contract));
  return [warning(contract), h("dl", { class: "panel facts" }, facts)];
}

/** @param {Table} table */
export function summaryPanel({ verdict, report }) {
  const callout = h("div");
  const facts = h("dl", { class: "panel facts" });
  const show = () => {
    const contract = verdict.value?.contract;
    if (contract) {
      callout.hidden = !contract.warning;
      patch(callout, warning(contract));
      const own = [snapshot, lastData, age, watermark].map((render) => render(contract));
      patch(facts, own, lastCompaction(contract, report), evidence(contract));
    }
  };
  verdict.watch(show);
  report.watch(show);
  return h("section", { class: "stack", "aria-label": "Summary" }, callout, facts);
}
