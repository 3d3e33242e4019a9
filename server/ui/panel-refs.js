// Branches and tags.

import { h } from "./dom.js";
import { duration } from "./format.js";
import { metadataPanel } from "./metadata.js";
import { grid, muted, note, snapshotId } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Metadata } from "./types.js" */

/** @param {Metadata} metadata */
function render({ refs = {} }) {
  const names = Object.keys(refs).sort((a, b) => Number(b === "main") - Number(a === "main"));
  if (names.length === 0) {
    return note("None: the table has no snapshot on any branch.");
  }
  const rows = names.map((name) => {
    const { type, "snapshot-id": id, "max-ref-age-ms": keptMs } = refs[name];
    return [h("bdi", {}, name), type, snapshotId(id), keptMs ? duration(keptMs) : muted("not set")];
  });
  return grid("Branches and tags", ["Name", "Type", "Snapshot", "Retention"], rows);
}

/** @param {Table} table */
export function refsPanel(table) {
  return metadataPanel("Branches and tags", table, render);
}
