// The settings in force, with where each comes from.

import { tablePath } from "./api.js";
import { byId, h } from "./dom.js";
import { duration, origin } from "./format.js";
import { policyForm } from "./policy-form.js";
import { call } from "./session.js";
import { suggestForTable } from "./suggestions.js";
import { following, grid, note, panel, problem } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Policy } from "./types.js" */

/** @param {Policy & { mayEdit: boolean }} answer */
function render({ policy, problems, mayEdit, "learned-limit-ms": learnedMs }) {
  const rows = Object.entries(policy).map(([key, { value, from }]) => [
    h("code", {}, key),
    h("bdi", { class: "lines" }, value.trim()),
    origin(from),
  ]);
  return [
    rows.length > 0
      ? grid("Settings in force", ["Setting", "Value", "From"], rows)
      : note("Nothing is set, so nothing is promised."),
    problems.map((text) => problem(`ignored: ${text}`)),
    learnedMs !== null &&
      note(`With no limit set, its past commits give one of ${duration(learnedMs)}.`),
    !mayEdit && note("Changing it needs the ", h("code", {}, "write"), " privilege on the table."),
  ];
}

/** @param {Table} table */
export function policyPanel({ identifier, policy, verdict, series, history, maintenance }) {
  const view = following(policy, render);
  const editor = h("div");
  const edit = h("button", { type: "button" }, "Edit");

  /** @param {HTMLFormElement} [form] */
  const showForm = (form) => {
    editor.replaceChildren(form ?? "");
    view.hidden = suggest.hidden = Boolean(form);
    edit.hidden = Boolean(form) || !policy.value?.mayEdit;
    (form?.querySelector("input") ?? edit).focus();
  };
  /** @param {Record<string, string | null>} changes */
  const save = async (changes) => {
    if (Object.keys(changes).length > 0) {
      await call(`${tablePath(identifier)}/freshness/policy`, { method: "PUT", json: changes });
      await Promise.all(
        [policy, verdict, series, history, maintenance].map((feed) => feed.refresh()),
      );
      byId("announcement").textContent = "The policy is saved";
    }
    showForm();
  };

  const cancel = () => {
    showForm();
    // A save whose answer was lost may have been made.
    policy.refresh();
  };

  const proposal = h("div");
  const suggest = suggestForTable(identifier, proposal, () => Boolean(policy.value?.mayEdit), save);
  edit.addEventListener("click", () => {
    proposal.replaceChildren();
    showForm(policyForm(policy.value?.policy ?? {}, save, cancel));
  });
  policy.watch(() => {
    edit.hidden = Boolean(view.hidden) || !policy.value?.mayEdit;
  });
  return panel("Policy", [view, proposal, editor], h("div", { class: "buttons" }, suggest, edit));
}
