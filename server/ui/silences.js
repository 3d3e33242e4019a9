// The list of silences, and the form that starts one.

import { asApiError } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { Feed } from "./feed.js";
import { quoted } from "./format.js";
import { field, onSubmit } from "./forms.js";
import { call, holds } from "./session.js";
import { following, grid, muted, none, problem, tableLink, timestamp } from "./widgets.js";

/** @import { Content } from "./dom.js" */
/** @import { Pace } from "./feed.js" */
/** @import { Visit } from "./main.js" */
/** @import { Caller } from "./types.js" */

/**
 * @typedef {{ id: string, namespace: string[], table: string | null, reason: string,
 *   principal: string | null, "ends-at": string }} Silence
 * @typedef {{ silences: Silence[], caller: Caller }} Silences
 */

const PATH = "v1/freshness/silences";

/** @param {string[]} levels */
export function namespaceName(levels) {
  return h("bdi", { class: "name" }, levels.map(quoted).join("."));
}

/** @param {string | null} text */
export function freeText(text) {
  return text ? h("bdi", { class: "free-text" }, text) : none();
}

/**
 * @param {Visit} visit
 * @param {Pace} pace
 * @returns {Feed<Silences>}
 */
export function silenceFeed(visit, pace) {
  const load = async (/** @type {AbortSignal} */ signal) => {
    const caller = await visit.caller();
    // One page holds as many as there may be.
    const { silences } = await call(PATH, { query: { pageSize: "1000" }, signal });
    return { silences, caller };
  };
  return new Feed(load, pace, visit.signal);
}

/**
 * @param {Silence} silence
 * @param {Caller} caller
 */
function row({ id, namespace, table, reason, principal, "ends-at": endsAt }, caller) {
  const attributes = { type: "button", name: "end", value: id, "data-key": `end ${id}` };
  return [
    table
      ? tableLink({ namespace, name: table }, id)
      : [muted("namespace "), namespaceName(namespace)],
    timestamp(endsAt),
    freeText(reason),
    freeText(principal),
    holds(caller, "write", { namespace, name: table ?? "" }) && h("button", attributes, "End now"),
  ];
}

/**
 * @param {Feed<Silences>} feed
 * @param {(silence: Silence) => boolean} isShown
 * @param {Content} otherwise What to say if there is none.
 */
export function silenceList(feed, isShown, otherwise) {
  const headings = ["Silenced", "Until", "Reason", "By", "#Actions"];
  const list = following(feed, ({ silences, caller }) => {
    const rows = silences.filter(isShown).map((silence) => row(silence, caller));
    return rows.length > 0 ? grid("Silences", headings, rows) : otherwise;
  });
  const refusal = h("div", { role: "alert" });
  list.addEventListener("click", async ({ target }) => {
    if (!(target instanceof HTMLButtonElement) || target.ariaDisabled === "true") {
      return;
    }
    target.ariaDisabled = "true";
    patch(refusal);
    try {
      await call(`${PATH}/${target.value}`, { method: "DELETE" });
      byId("announcement").textContent = "The silence has ended";
    } catch (thrown) {
      patch(refusal, problem(asApiError(thrown).explanation));
    }
    await feed.refresh();
  });
  return h("div", {}, list, refusal);
}

/**
 * @param {Feed<Silences>} feed
 * @param {{ namespace: string[], table: string } | null} target Null asks for a namespace.
 * @param {() => void} close
 */
function silenceForm(feed, target, close) {
  const input = (/** @type {string} */ name, value = "") =>
    h("input", { name, value, required: true, autocomplete: "off" });
  const inputs = {
    namespace: input("namespace"),
    for: input("for", "2h"),
    reason: input("reason"),
  };
  const cancel = h("button", { type: "button" }, "Cancel");
  cancel.addEventListener("click", close);
  const form = h(
    "form",
    { class: "silence" },
    !target && field("Namespace", inputs.namespace, "With all that is under it"),
    field("For", inputs.for, "At most 30 days"),
    field("Reason", inputs.reason),
    h("div", { class: "buttons" }, h("button", { class: "primary" }, "Start the silence"), cancel),
  );
  const submit = async () => {
    const place = target ?? { namespace: inputs.namespace.value };
    const json = { ...place, for: inputs.for.value, reason: inputs.reason.value };
    await call(PATH, { method: "POST", json });
    byId("announcement").textContent = "The silence has begun";
    close();
    await feed.refresh();
  };
  const blame = (/** @type {string} */ message) =>
    Object.values(inputs).find((one) => one.isConnected && message.includes(`"${one.name}"`));
  onSubmit(form, submit, blame);
  return form;
}

/**
 * A button, and the place in which it opens the form.
 * @param {Feed<Silences>} feed
 * @param {{ namespace: string[], table: string } | null} target Null asks for a namespace.
 * @param {(caller: Caller) => boolean} isAllowed
 */
export function silenceButton(feed, target, isAllowed) {
  const button = h("button", { type: "button" }, target ? "Silence" : "Silence a namespace");
  const place = h("div");
  const close = () => {
    place.replaceChildren();
    button.focus();
  };
  button.addEventListener("click", () => {
    place.replaceChildren(silenceForm(feed, target, close));
    place.querySelector("input")?.focus();
  });
  feed.watch(() => {
    button.hidden = !feed.value || !isAllowed(feed.value.caller);
  });
  return { button, place };
}
