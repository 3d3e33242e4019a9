// The values of the table's partition fields, those in trouble first.

import { asApiError, tablePath } from "./api.js";
import { byId, h, patch } from "./dom.js";
import { call } from "./session.js";
import { badge, following, grid, muted, none, note, panel, problem, timestamp } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Partition, Partitions } from "./types.js" */

const SHOWN = 20;
const HEADINGS = ["Status", "Partition", "Last data", "Watermark", "Action"];

/** @param {Partition} value */
function state({ status, silent, "retired-at": retiredAt }) {
  return retiredAt ? "retired" : (status ?? (silent ? "silent" : "watched"));
}

/** @param {Partition} value */
function rank(value) {
  return ["stale", "late", "silent", "unknown", "fresh", "watched", "retired"].indexOf(
    state(value),
  );
}

/**
 * @param {Partition} value
 * @param {boolean} mayRetire
 */
function row(value, mayRetire) {
  const { partition, status, silent, watermark, "as-of": asOf } = value;
  const isTrouble = silent || (status !== null && status !== "fresh");
  return [
    status ? badge(status) : muted(state(value)),
    h("bdi", {}, partition),
    asOf ? timestamp(asOf) : none(),
    watermark ? timestamp(watermark) : none(),
    mayRetire && isTrouble
      ? h(
          "button",
          { type: "button", value: partition, "aria-label": `Retire ${partition}` },
          "Retire",
        )
      : none(),
  ];
}

/** @param {Partitions & { mayRetire: boolean }} answer */
function render({ partitions, mayRetire, "next-page-token": next }) {
  const shown = [...partitions].sort((a, b) => rank(a) - rank(b)).slice(0, SHOWN);
  return [
    grid(
      "Partitions",
      HEADINGS,
      shown.map((value) => row(value, mayRetire)),
    ),
    (next || shown.length < partitions.length) &&
      note("There are more. ", h("code", {}, "freshberg partitions"), " lists them all."),
  ];
}

/** @param {Table} table */
export function partitionsPanel({ identifier, verdict }) {
  const list = following(verdict, ({ parts }) => render(parts));
  const refusal = h("div", { role: "alert" });

  /** @param {string} partition */
  const retire = async (partition) => {
    patch(refusal);
    try {
      const path = `${tablePath(identifier)}/freshness/partitions/${encodeURIComponent(partition)}`;
      await call(path, { method: "DELETE" });
      byId("announcement").textContent = `${partition} is retired`;
    } catch (thrown) {
      patch(refusal, problem(asApiError(thrown).explanation));
    }
    await verdict.refresh();
  };
  list.addEventListener("click", ({ target }) => {
    if (
      target instanceof HTMLButtonElement &&
      confirm(`Has ${target.value} ended? It will not count until it gets data again.`)
    ) {
      retire(target.value);
    }
  });
  const section = panel("Partitions", [list, refusal]);
  verdict.watch(() => {
    section.hidden = !verdict.value?.parts.partitions.length;
  });
  return section;
}
