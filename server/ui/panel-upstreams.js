// The tables that this one is made from, and those made from it, each with its own status.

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

/** @import { Feed } from "./feed.js" */
/** @import { Contract, Downstream, Identifier, Link, Upstreams } from "./types.js" */

/**
 * @typedef {object} Linked A table or a view.
 * @property {Identifier} identifier
 * @property {"table" | "view"} kind
 * @property {Feed<{ contract: Contract | null, readers: Downstream } & Upstreams>} verdict
 */

export const DOWNSTREAM_SHOWN = 50;

const ABSENCES = { table: "", view: "no tables", missing: "missing", hidden: "no access" };
const ORIGINS = {
  typed: "typed",
  "view-sql": "view's SQL",
  openlineage: "OpenLineage",
  dbt: "dbt",
};

/** @param {Link} link */
function row({ identifier, kind, depth, freshness, origin, job, "read-by": reader, reads }) {
  const committedAt = freshness?.["as-of"]["committed-at"];
  const through = depth > 1 && (reader ?? reads);
  return [
    freshness ? badge(freshness.status) : muted(ABSENCES[kind]),
    [
      kind === "table" || kind === "view"
        ? tableLink(identifier, undefined, kind)
        : tableName(identifier),
      kind === "view" && muted(" (view)"),
      through && h("small", {}, "through ", tableName(through)),
    ],
    freshness ? ageAgainstLimit(freshness) : none(),
    committedAt ? timestamp(committedAt) : none(),
    freshness?.owner ? h("bdi", {}, freshness.owner) : none(),
    [ORIGINS[origin], job && h("small", {}, h("bdi", {}, job))],
  ];
}

/**
 * @param {string} title
 * @param {Link[]} links
 * @param {{ hidden: number, truncated: boolean }} rest
 */
function list(title, links, { hidden, truncated }) {
  const headings = ["Status", "Table", "Age / limit", "Last data commit", "Owner", "Origin"];
  return [
    links.length > 0 && grid(title, headings, links.map(row)),
    truncated && note("There are more. These are the nearest."),
    hidden > 0 && note(`Left out, for lack of access: ${hidden}.`),
  ];
}

/** @param {Upstreams} answer */
function renderUpstreams(answer) {
  const { upstreams, outside, suggestions } = answer;
  const names = suggestions.flatMap(({ identifier }, i) => [i > 0 && ", ", tableLink(identifier)]);
  return [
    ...list("Upstream tables", upstreams, answer),
    outside > 0 && note(`Inputs outside this catalog, which are not followed: ${outside}.`),
    names.length > 0 &&
      note("Scanned before its last load: ", ...names, ". To follow them, set its upstreams."),
  ];
}

/** @param {Linked} subject */
export function upstreamsPanel({ verdict }) {
  const section = panel("Upstream tables", following(verdict, renderUpstreams));
  section.classList.add("long");
  verdict.watch(() => {
    const { upstreams = [], suggestions = [], hidden = 0, outside = 0 } = verdict.value ?? {};
    section.hidden = upstreams.length + suggestions.length + hidden + outside === 0;
  });
  return section;
}

/** @param {Linked} subject */
export function downstreamPanel({ kind, verdict }) {
  const title = `Made from this ${kind}`;
  const section = panel(
    title,
    following(verdict, ({ readers }) => list(title, readers.downstream, readers)),
  );
  section.classList.add("long");
  verdict.watch(() => {
    const readers = verdict.value?.readers;
    section.hidden = !readers || readers.downstream.length + readers.hidden === 0;
  });
  return section;
}
