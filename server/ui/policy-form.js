// Editing a table's own settings. The server reads the values, and its errors are shown as they are.

import { h } from "./dom.js";
import { origin } from "./format.js";
import { field, onSubmit } from "./forms.js";
import { note } from "./widgets.js";

/** @import { Settings } from "./types.js" */

// A copy of the help in freshness/policy/policy_keys.c. A unit test keeps the two the same.
/** @type {Record<string, string>} */
const HINTS = {
  "stale-after": "Stale once the data is older, such as 5m or 1d; never for a static table",
  "warn-after": "Late once the data is older",
  "max-watermark-lag": "Stale once the watermark is further behind",
  owner: "Who to call",
  deadline: "A cron schedule by which data must come, such as 0 6 * * Mon-Fri",
  "deadline-window": "How long before a deadline a load counts for it",
  "time-zone": "For deadlines, hours and event times, such as Europe/Berlin",
  "active-hours": "When the limits run, such as Mon-Fri 08:00-18:00",
  holidays: "Days on which they do not, such as 2026-12-25, 2027-01-01",
  "min-rows": "Stale if the last load had fewer rows",
  "partition-by": "A partition field, each value of which must meet the limits",
  "event-time-column": "The column that dates a row, which tells new data and gives a watermark",
  "event-time-unit": "s, ms, us or ns, for a column of numbers",
  "allowed-lateness": "Taken off the newest event to give the watermark; learned if it is not set",
  "watermark-source": "auto, declared or observed",
  "watermark-key": "A key of the snapshot's summary that declares a watermark",
  "new-data": "newer-events, or changed-rows if updates to old events count as data",
  "idle-is-fresh": "true if empty commits and heartbeats count as data",
  "overwrite-is-data": "true if every overwrite counts as data",
  upstreams: "The tables that it is made from, such as raw.orders, raw.rates",
  "max-source-age": "Stale once its input is older",
  authority: "system-of-record or derived",
  maintenance: "advise, run or observe; for administrators",
  "maintenance.engine": "any, spark or trino",
  "maintenance.window": "When runs may start, such as 22:00-06:00",
  "maintenance.cooldown": "The least time between two runs of one operation",
  "maintenance.timeout": "A run is cancelled after this",
  "maintenance.quiet-period": "How long compaction keeps out of a partition that a stream wrote to",
  "maintenance.dry-run": "true to record runs, but run nothing",
  "maintenance.remove-orphans": "true to delete old files that no snapshot names",
  "maintenance.orphan-age": "Younger orphans stay; 3d at least",
  "maintenance.orphan-interval": "The time between removals of orphans",
};
const ALWAYS_OFFERED = ["stale-after", "warn-after", "max-watermark-lag", "owner"];

/**
 * @param {string} key
 * @param {Settings[string] | undefined} setting
 */
function settingField(key, setting) {
  // A predecessor's setting is changed and removed like the table's own.
  const isTakenOver = setting?.from === "predecessor";
  const isOwn = isTakenOver || setting?.from === "table";
  const input = h("input", {
    name: key,
    // An input would run the lines of a list together.
    value: isOwn && setting?.value.trim().replace(/[,\s]*\n\s*/g, key === "upstreams" ? ", " : " "),
    placeholder: setting && !isOwn && `${setting.value}, from ${origin(setting.from)}`,
    autocomplete: "off",
    spellcheck: "false",
  });
  const hint = isTakenOver
    ? [`From ${origin(setting.from)}`, HINTS[key]].filter(Boolean).join(". ")
    : HINTS[key];
  return { key, input, label: field(key, input, hint) };
}

/**
 * The input of the setting that a refusal names first.
 * @param {string} message
 * @param {[string, HTMLInputElement][]} inputs
 */
function blamed(message, inputs) {
  const named = /freshness\.([\w.-]*\w)/.exec(message)?.[1];
  return inputs.find(([key]) => key === named)?.[1];
}

/**
 * @param {Settings} settings
 * @param {(changes: Record<string, string | null>) => Promise<void>} save Gets only what was
 *   edited, so that it undoes nothing that someone else set meanwhile.
 * @param {() => void} cancel
 */
export function policyForm(settings, save, cancel) {
  const keys = [...new Set([...ALWAYS_OFFERED, ...Object.keys(settings)])];
  const fields = keys.map((key) => settingField(key, settings[key]));
  const otherKey = h("input", { list: "policy-keys", autocomplete: "off", spellcheck: "false" });
  const otherValue = h("input", { autocomplete: "off", spellcheck: "false" });
  const offered = [...Object.keys(HINTS), "health.small-files.warning"]
    .filter((key) => !keys.includes(key))
    .map((key) => h("option", { value: key }, HINTS[key]));
  const cancelButton = h("button", { type: "button" }, "Cancel");
  const form = h(
    "form",
    { class: "policy" },
    fields.map(({ label }) => label),
    field("Another setting", otherKey),
    field("Its value", otherValue),
    h("datalist", { id: "policy-keys" }, offered),
    note(
      "An empty field inherits its value. ",
      h("code", {}, "off"),
      " cancels an inherited limit.",
    ),
    h("div", { class: "buttons" }, h("button", { class: "primary" }, "Save"), cancelButton),
  );
  // A field that has its first value again is still sent: a save whose answer was lost, or someone
  // else, may have changed the setting since.
  const edited = new Set();
  form.addEventListener("input", ({ target }) => {
    edited.add(target);
    otherKey.required = otherValue.value.trim() !== "";
    otherValue.required = otherKey.value.trim() !== "";
  });
  cancelButton.addEventListener("click", cancel);
  const submit = () => {
    const changes = fields
      .filter(({ input }) => edited.has(input))
      .map(({ key, input }) => [key, input.value.trim() || null]);
    if (otherKey.value.trim()) {
      changes.push([otherKey.value.trim(), otherValue.value.trim()]);
    }
    return save(Object.fromEntries(changes));
  };
  onSubmit(form, submit, (message) => {
    if (message.includes("unknown property")) {
      return otherKey;
    }
    return blamed(message, [
      [otherKey.value.trim().replace(/^freshness\./, ""), otherValue],
      ...fields.map(({ key, input }) => /** @type {[string, HTMLInputElement]} */ ([key, input])),
    ]);
  });
  return form;
}
