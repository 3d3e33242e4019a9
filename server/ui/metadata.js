// For the panels that show Iceberg's own metadata, which `monitor` alone may not load.

import { h } from "./dom.js";
import { following, note, panel } from "./widgets.js";

/** @import { Content } from "./dom.js" */
/** @import { Table } from "./table.js" */
/** @import { Metadata } from "./types.js" */

/**
 * @param {string} title
 * @param {Table} table
 * @param {(metadata: Metadata) => Content} render
 */
export function metadataPanel(title, { metadata }, render) {
  const refusal = () => note("This needs the ", h("code", {}, "read"), " privilege on the table.");
  const section = panel(
    title,
    following(metadata, (value) => (value ? render(value) : refusal())),
  );
  section.classList.add("long");
  return section;
}
