// The silences that cover a table, and the button that starts one.

import { DETAIL_PACE } from "./feed.js";
import { holds } from "./session.js";
import { silenceButton, silenceFeed, silenceList } from "./silences.js";
import { note, panel } from "./widgets.js";

/** @import { Silence } from "./silences.js" */
/** @import { Table } from "./table.js" */

/** @param {Table} table */
export function silencePanel({ identifier, visit }) {
  const { namespace, name } = identifier;
  const covers = (/** @type {Silence} */ silence) =>
    silence.namespace.every((level, index) => level === namespace[index]) &&
    (silence.table === null ||
      (silence.table === name && silence.namespace.length === namespace.length));
  const feed = silenceFeed(visit, DETAIL_PACE);
  const { button, place } = silenceButton(feed, { namespace, table: name }, (caller) =>
    holds(caller, "write", identifier),
  );
  const list = silenceList(feed, covers, note("This table is not silenced."));
  return panel("Alerts", [place, list], button);
}
