// What the login and the policy's form share.

import { asApiError } from "./api.js";
import { h, patch } from "./dom.js";
import { problem } from "./widgets.js";

/** @import { Content } from "./dom.js" */

/**
 * @param {string} label
 * @param {HTMLInputElement} input
 * @param {Content} [hint]
 */
export function field(label, input, hint) {
  return h("label", { class: "field" }, h("span", {}, label), input, hint && h("small", {}, hint));
}

/**
 * Runs one submission at a time, and shows why it failed at the end of the form.
 * @param {HTMLFormElement} form
 * @param {() => Promise<void>} submit
 */
export function onSubmit(form, submit) {
  const outcome = form.appendChild(h("div", { role: "alert" }));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) {
      return;
    }
    form.ariaBusy = "true";
    patch(outcome);
    try {
      await submit();
    } catch (thrown) {
      patch(outcome, problem(asApiError(thrown).explanation));
    }
    form.ariaBusy = null;
  });
}
