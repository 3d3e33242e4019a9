// The partitions with the most small files.

import { h } from "./dom.js";
import { count, size } from "./format.js";
import { following, grid, meter, muted, note, panel } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Report } from "./types.js" */

/** @param {Report} report */
function render({ "small-files": { partitions, pending, "under-bytes": underBytes } }) {
  const most = Math.max(1, ...partitions.map((partition) => partition["small-files"]));
  const rows = partitions.map((partition) => [
    [
      partition.partition ? h("bdi", {}, partition.partition) : muted("the whole table"),
      meter(partition["small-files"] / most, "plain"),
    ],
    count(partition["small-files"]),
    count(partition["data-files"]),
    count(partition["delete-files"]),
    size(partition.bytes),
  ]);
  const headings = ["Partition", "#Small", "#Data files", "#Delete files", "#Size"];
  return [
    rows.length > 0 && grid("Small files by partition", headings, rows),
    note(
      rows.length > 0 && `A file under ${size(underBytes)} is small. `,
      rows.length === 0 && !pending && "There are none. ",
      pending && "The current snapshot's manifests have not all been read.",
    ),
  ];
}

/** @param {Table} table */
export function filesPanel({ report }) {
  const section = panel("Small files", following(report, render));
  section.classList.add("long");
  return section;
}
