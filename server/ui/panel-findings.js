// The health checks that fail, each with its remedy.

import { h } from "./dom.js";
import { badge, following, panel } from "./widgets.js";

/** @import { Table } from "./table.js" */
/** @import { Finding } from "./types.js" */

/**
 * A message reads "evidence; remedy", but for an idle partition, which needs no remedy.
 * @param {Finding} finding
 */
function item({ code, severity, message }) {
  const end = message.lastIndexOf("; ");
  const remedy = end > 0 && h("p", {}, h("strong", {}, "Remedy: "), message.slice(end + 2));
  const evidence = h("p", {}, h("code", {}, code), " ", remedy ? message.slice(0, end) : message);
  return h("li", {}, badge(severity), h("div", {}, evidence, remedy));
}

/** @param {Table} table */
export function findingsPanel({ verdict }) {
  const list = following(verdict, ({ contract }) =>
    h("ul", { class: "findings" }, contract.health.findings.map(item)),
  );
  const section = panel("Findings", list);
  verdict.watch(() => {
    section.hidden = !verdict.value?.contract.health.findings.length;
  });
  return section;
}
