// Policies that the catalog proposes, for one table or for those of a list.

import { asApiError, tablePath } from "./api.js";
import { h } from "./dom.js";
import { onSubmit } from "./forms.js";
import { call } from "./session.js";
import { copyButton, grid, note, problem } from "./widgets.js";

/** @import { Identifier, Suggestion, Suggestions } from "./types.js" */

const MOST_TABLES = 200;

/**
 * A button that fills `place` with what `load` gives, or with why it failed.
 * @param {string} label
 * @param {HTMLElement} place
 * @param {() => Promise<HTMLElement>} load
 */
function loadingButton(label, place, load) {
  const button = h("button", { type: "button" }, label);
  button.addEventListener("click", async () => {
    if (button.ariaDisabled) {
      return;
    }
    button.ariaDisabled = "true";
    place.replaceChildren(note("Going through the ledger…"));
    try {
      place.replaceChildren(await load());
    } catch (thrown) {
      place.replaceChildren(problem(asApiError(thrown).explanation));
    }
    button.ariaDisabled = null;
  });
  return button;
}

/** @param {HTMLElement} place */
function closeButton(place) {
  const button = h("button", { type: "button" }, "Close");
  button.addEventListener("click", () => place.replaceChildren());
  return button;
}

/**
 * @param {Identifier} table
 * @param {HTMLElement} place
 * @param {() => boolean} mayApply
 * @param {(changes: Record<string, string>) => Promise<void>} save
 */
export function suggestForTable(table, place, mayApply, save) {
  return loadingButton("Suggest", place, async () => {
    /** @type {Suggestion} */
    const suggestion = await call(`${tablePath(table)}/freshness/suggestion`);
    const settings = Object.entries(suggestion.settings);
    const rows = settings.map(([key, { value, reason }]) => [
      h("code", {}, key),
      h("bdi", {}, value),
      reason,
    ]);
    const apply = rows.length > 0 && mayApply() && h("button", { class: "primary" }, "Apply");
    const form = h(
      "form",
      { class: "suggestion", "aria-label": "Suggested policy" },
      rows.length > 0 && grid("Suggested settings", ["Setting", "Suggested", "Why"], rows),
      note(suggestion.backtest?.summary ?? suggestion["no-limit"]),
      h("div", { class: "buttons" }, apply, closeButton(place)),
    );
    onSubmit(form, async () => {
      await save(Object.fromEntries(settings.map(([key, { value }]) => [key, value])));
      place.replaceChildren();
    });
    return form;
  });
}

/**
 * @param {() => string | undefined} namespace
 * @param {HTMLElement} place
 */
export function suggestForTables(namespace, place) {
  return loadingButton("Suggest policies", place, async () => {
    const within = namespace();
    const entries = [];
    /** @type {string | null} */
    let pageToken = null;
    do {
      /** @type {Suggestions} */
      const page = await call("v1/freshness/suggestions", {
        query: { namespace: within, pageToken },
      });
      entries.push(...page.tables.map(({ yaml }) => yaml));
      pageToken = page["next-page-token"];
    } while (pageToken && entries.length < MOST_TABLES);
    const file = `tables:\n${entries.join("")}`;
    return h(
      "section",
      { class: "suggested", "aria-label": "Suggested policies" },
      h("pre", { tabindex: "0" }, file),
      h("div", { class: "buttons" }, copyButton(file, "the policies"), closeButton(place)),
      pageToken &&
        note(
          `These are the first ${entries.length}. `,
          h("code", {}, "freshberg policy suggest"),
          " gives them all.",
        ),
    );
  });
}
