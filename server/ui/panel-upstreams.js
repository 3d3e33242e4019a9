// The tables that this one is made from, each with its own status.

import { h } from "./dom.js";
import {
  ageAgainstLimit,
  badge,
  following,
  grid,
  muted,
  none,
  note,
  panel,
  tableLink,
  tableName,
  timestamp,
} from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Upstream, Upstreams } from "./types.js" */

const ABSENCES = { table: "", view: "lists no upstreams", missing: "missing", hidden: "no access" };

/** @param {Upstream} upstream */
function row({ identifier, kind, depth, freshness, "read-by": reader }) {
  const committedAt = freshness?.["as-of"]["committed-at"];
  return [
    freshness ? badge(freshness.status) : muted(ABSENCES[kind]),
    [
      kind === "table" ? tableLink(identifier) : tableName(identifier),
      kind === "view" && muted(" (view)"),
      depth > 1 && h("small", {}, "through ", tableName(reader)),
    ],
    freshness ? ageAgainstLimit(freshness) : none(),
    committedAt ? timestamp(committedAt) : none(),
    freshness?.owner ? h("bdi", {}, freshness.owner) : none(),
  ];
}

/** @param {Upstreams} answer */
function render({ upstreams, truncated }) {
  const headings = ["Status", "Table", "Age / limit", "Last data commit", "Owner"];
  return [
    grid("Upstream tables", headings, upstreams.map(row)),
    truncated && note("There are more. These are the nearest."),
  ];
}

/** @param {Table} table */
export function upstreamsPanel({ verdict }) {
  const section = panel("Upstream tables", following(verdict, render));
  section.classList.add("long");
  verdict.watch(() => {
    section.hidden = !verdict.value?.upstreams.length;
  });
  return section;
}
