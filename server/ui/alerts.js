// Where alerts go and how that is going, and what is silenced.

import { h } from "./dom.js";
import { Feed, VERDICT_PACE } from "./feed.js";
import { count } from "./format.js";
import { showLiveness } from "./liveness.js";
import { call } from "./session.js";
import { freeText, namespaceName, silenceButton, silenceFeed, silenceList } from "./silences.js";
import { following, grid, muted, none, note, panel, timestamp } from "./widgets.js";

/** @import { Page, Visit } from "./main.js" */
/** @import { Caller, Privilege } from "./types.js" */

/**
 * @typedef {{ state: "untried" | "ok" | "failing", pending: number, "open-alerts": number,
 *   "last-error": string | null, "last-success-at": string | null }} Delivery
 * @typedef {{ name: string, format: string, url: string | null, receiver: string | null,
 *   shared: boolean, namespace: string[] | null, namespaces: string[][] | null,
 *   owner: string | null, status: string[] | null, delivery: Delivery }} Webhook
 */

const HEADINGS = ["Name", "To", "About", "State", "#Open", "#Pending", "Last delivered"];
const TONES = { untried: "info", ok: "healthy", failing: "critical" };
const PAGING_FORMATS = ["pagerduty", "alertmanager"];

/**
 * @param {Caller} caller
 * @param {Privilege[]} privileges
 */
function holdsOnNamespace(caller, ...privileges) {
  return (
    caller.principal === null ||
    caller.grants.some((grant) => grant.table === null && privileges.includes(grant.privilege))
  );
}

/** @param {Webhook} webhook */
function about({ namespace, namespaces, owner, status }) {
  const places = namespace ? [namespace] : namespaces;
  const names = places?.flatMap((levels, index) => [index > 0 && ", ", namespaceName(levels)]);
  return h(
    "span",
    { class: "free-text" },
    names?.length === 0 ? "no namespace" : (names ?? "all namespaces"),
    owner && [muted(" · owner "), freeText(owner)],
    status && [muted(" · "), status.join(", ")],
  );
}

/** @param {Webhook} webhook */
function state({ shared, delivery }) {
  if (shared) {
    return muted("a receiver for others");
  }
  const error = delivery["last-error"];
  return [
    h("span", { class: `state ${TONES[delivery.state]}` }, delivery.state),
    error && h("small", {}, " ", freeText(error)),
  ];
}

/** @param {Webhook} webhook */
function row(webhook) {
  const { name, format, url, receiver, shared, delivery } = webhook;
  const lastSuccess = delivery["last-success-at"];
  return [
    freeText(name),
    h("span", {}, format, " ", muted(freeText(receiver ?? url))),
    about(webhook),
    state(webhook),
    !shared && PAGING_FORMATS.includes(format) ? count(delivery["open-alerts"]) : none(),
    shared ? none() : count(delivery.pending),
    lastSuccess ? timestamp(lastSuccess) : none(),
  ];
}

/** @param {Webhook[] | null} webhooks */
function webhookList(webhooks) {
  if (!webhooks) {
    return note("Webhooks are shown to those who administer the catalog or a namespace.");
  }
  return webhooks.length > 0
    ? grid("Webhooks", HEADINGS, webhooks.map(row))
    : note("There is none. Add one with ", h("code", {}, "freshberg webhook add"), ".");
}

/**
 * @param {Visit} visit
 * @returns {Page}
 */
export function alertsPage(visit) {
  /** @type {Feed<Webhook[] | null>} */
  const webhooks = new Feed(
    async (signal) =>
      // A refusal would be an entry in the audit log.
      holdsOnNamespace(await visit.caller(), "admin")
        ? (await call("v1/freshness/webhooks", { query: { pageSize: "1000" }, signal })).webhooks
        : null,
    VERDICT_PACE,
    visit.signal,
  );
  const silences = silenceFeed(visit, VERDICT_PACE);
  showLiveness(silences, visit.signal);
  const { button, place } = silenceButton(silences, null, (caller) =>
    holdsOnNamespace(caller, "write", "admin"),
  );
  const nothing = note("Nothing is silenced. A table is silenced on its own page.");
  const panels = [
    panel("Webhooks", following(webhooks, webhookList)),
    panel("Silences", [place, silenceList(silences, () => true, nothing)], button),
  ];
  panels.forEach((element) => element.classList.add("cards"));
  return {
    title: "Alerts",
    content: [h("h1", {}, "Alerts"), h("div", { class: "stack" }, panels)],
    loaded: Promise.all([webhooks.loaded, silences.loaded]),
  };
}
