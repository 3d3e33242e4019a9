// Who committed within the chart's window, and how often.

import { h } from "./dom.js";
import { count, duration } from "./format.js";
import { following, grid, note, panel, timestamp } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Report } from "./types.js" */

/** @param {Report} report */
function render({ writers, commits }) {
  if (writers.length === 0) {
    return note("Nobody has added a snapshot within the chart's window.");
  }
  const rows = writers.map((writer) => [
    h("bdi", {}, writer.name),
    timestamp(writer["last-commit-at"]),
    count(writer.commits),
    count(writer["data-commits"]),
  ]);
  const { p50, p95 } = commits["gap-ms"];
  return [
    grid("Writers", ["Writer", "Last commit", "#Commits", "#With data"], rows),
    p50 !== null &&
      p95 !== null &&
      note(
        `The gap between data commits is ${duration(p50)} at the median, ${duration(p95)} at p95.`,
      ),
  ];
}

/** @param {Table} table */
export function writersPanel({ report }) {
  return panel("Writers", following(report, render));
}
