// One view: its contract, the tables that it reads, what reads it, and its SQL.

import { asApiError, tablePath } from "./api.js";
import { h, patch } from "./dom.js";
import { DETAIL_PACE, Feed, VERDICT_PACE } from "./feed.js";
import { dotted } from "./format.js";
import { linkToReport } from "./links.js";
import { showLiveness } from "./liveness.js";
import { graphPanel } from "./panel-graph.js";
import { viewSummary } from "./panel-summary.js";
import { DOWNSTREAM_SHOWN, downstreamPanel, upstreamsPanel } from "./panel-upstreams.js";
import { call, holds } from "./session.js";
import {
  badge,
  copyButton,
  following,
  muted,
  note,
  panel,
  rendered,
  tableName,
} from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { Linked } from "./panel-upstreams.js" */
/** @import { Contract, Identifier, ViewMetadata } from "./types.js" */

/** @param {ViewMetadata | null} metadata */
function definition(metadata) {
  if (!metadata) {
    return note("This needs the ", h("code", {}, "read"), " privilege on the view.");
  }
  const version = metadata.versions.find(
    (one) => one["version-id"] === metadata["current-version-id"],
  );
  return version?.representations.map(({ dialect, sql }) =>
    h(
      "div",
      { class: "suggested" },
      muted(h("bdi", {}, dialect)),
      h("pre", { tabindex: "0" }, sql),
      copyButton(sql, "the SQL"),
    ),
  );
}

/**
 * @param {Identifier} identifier
 * @param {Contract | null | undefined} contract
 */
function heading(identifier, contract) {
  const facts = [
    muted("view"),
    contract?.owner && h("span", {}, muted("Owner "), h("bdi", {}, contract.owner)),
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
 * @param {Visit} visit
 * @param {Identifier} identifier
 * @returns {Page}
 */
export function viewPage(visit, identifier) {
  const path = tablePath(identifier, "view");
  /** @type {Linked["verdict"]} */
  const verdict = new Feed(
    async (signal) => {
      await visit.caller();
      const upstreams = await call(`${path}/freshness/upstreams`, { signal });
      const query = { limit: String(DOWNSTREAM_SHOWN) };
      const [contract, readers] = await Promise.all([
        // A view that reads no table has none.
        call(`${path}/freshness`, { signal }).catch((thrown) =>
          asApiError(thrown).status === 404 ? null : Promise.reject(thrown),
        ),
        call(`${path}/freshness/downstream`, { query, signal }),
      ]);
      return { contract, readers, ...upstreams };
    },
    VERDICT_PACE,
    visit.signal,
  );
  /** @type {Feed<ViewMetadata | null>} */
  const metadata = new Feed(
    async (signal) =>
      holds(await visit.caller(), "read", identifier)
        ? (await call(path, { signal })).metadata
        : null,
    DETAIL_PACE,
    visit.signal,
  );
  showLiveness(verdict, visit.signal);
  /** @type {Linked} */
  const view = { identifier, kind: "view", verdict };
  const summary = h("section", { class: "stack", "aria-label": "Summary" });
  const lists = [upstreamsPanel(view), downstreamPanel(view)];
  lists.forEach((list) => list.classList.add("cards"));
  const sql = panel("SQL", following(metadata, definition));
  const body = h("div", { class: "stack" }, summary, graphPanel(view), lists, sql);
  const title = h("header", { class: "title" });
  const absence = h("div");
  verdict.watch(() => {
    const contract = verdict.value?.contract;
    patch(title, heading(identifier, contract));
    patch(
      summary,
      contract ? viewSummary(contract) : note("It reads no table, so it has no contract."),
    );
    body.hidden = !verdict.value;
    patch(
      absence,
      rendered(verdict, () => null),
    );
  });
  return { title: dotted(identifier), content: [title, absence, body] };
}
