// The lineage as a picture, from the sources on the left, with the cause of any trouble marked.

import { h, svg } from "./dom.js";
import { dotted } from "./format.js";
import { isSpoiling, layOut } from "./graph.js";
import { linkToTable } from "./links.js";
import { badge, following, muted, panel, tableName } from "./widgets.js";

/** @import { Content } from "./dom.js" */
/** @import { GraphNode } from "./graph.js" */
/** @import { Linked } from "./panel-upstreams.js" */

const WIDTH = 210;
const HEIGHT = 58;
const COLUMN_STEP = WIDTH + 56;
const ROW_STEP = HEIGHT + 12;

/** @typedef {{ x: number, y: number }} Spot */

/**
 * @param {Spot} spot
 * @param {Content} content
 */
function placed({ x, y }, content) {
  return svg("foreignObject", { x, y, width: WIDTH, height: HEIGHT }, content);
}

/** @param {GraphNode} node */
function card({ identifier, kind, freshness, side, isCause }) {
  const href = side !== 0 && (kind === "table" || kind === "view") && linkToTable(identifier, kind);
  const attributes = {
    href,
    class: `node ${freshness?.status ?? "unknown"}${isCause ? " cause" : ""}`,
    title: dotted(identifier),
    "data-key": href && `node ${href}`,
    "aria-current": side === 0 && "true",
  };
  const absence = kind === "hidden" ? "no access" : kind === "view" ? "no tables" : kind;
  return h(
    "a",
    attributes,
    tableName(identifier),
    h(
      "span",
      {},
      freshness ? badge(freshness.status) : muted(absence),
      kind === "view" && muted(" view"),
      isCause && h("strong", {}, " cause"),
    ),
  );
}

/**
 * @param {Spot} from
 * @param {Spot} to
 * @param {boolean} isSpoilt
 */
function edge(from, to, isSpoilt) {
  const [x1, y1, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  const bend = (COLUMN_STEP - WIDTH) / 2;
  const d = `M${x1} ${y1}C${x1 + bend} ${y1} ${to.x - bend} ${y2} ${to.x} ${y2}m-6 -4l6 4l-6 4`;
  return svg("path", { d, class: isSpoilt ? "edge spoilt" : "edge" });
}

/**
 * @param {ReturnType<typeof layOut>} columns
 * @param {boolean} isCut Whether the catalog has listed only some of what is downstream.
 */
function picture(columns, isCut) {
  const heights = columns.map(({ shown, omitted }) => shown.length + Math.min(omitted, 1));
  const rows = Math.max(...heights);
  const spot = (/** @type {number} */ column, /** @type {number} */ row) => ({
    x: column * COLUMN_STEP,
    y: (row + (rows - heights[column]) / 2) * ROW_STEP,
  });
  const spots = new Map(
    columns.flatMap(({ shown }, column) => shown.map((node, row) => [node, spot(column, row)])),
  );
  const edges = [...spots].flatMap(([node, to]) =>
    node.inputs.map((input) => {
      const from = spots.get(input);
      return from && edge(from, to, isSpoiling(input));
    }),
  );
  const rest = columns.map(({ shown, omitted }, column) => {
    const words = `and ${isCut && shown[0].side > 0 ? "at least " : ""}${omitted} more`;
    return omitted > 0 && placed(spot(column, shown.length), h("p", {}, muted(words)));
  });
  const size = {
    width: (columns.length - 1) * COLUMN_STEP + WIDTH,
    height: (rows - 1) * ROW_STEP + HEIGHT,
  };
  const cards = [...spots].map(([node, at]) => placed(at, card(node)));
  return h("div", { class: "graph" }, svg("svg", size, svg("g", {}, edges), cards, rest));
}

/** @param {Linked} subject */
export function graphPanel({ identifier, kind, verdict }) {
  const drawing = following(verdict, ({ contract, upstreams, readers }) =>
    picture(
      layOut({ identifier, kind, freshness: contract }, upstreams, readers.downstream),
      readers.truncated,
    ),
  );
  const section = panel("Lineage", drawing);
  verdict.watch(() => {
    section.hidden = !verdict.value?.upstreams.length && !verdict.value?.readers.downstream.length;
  });
  return section;
}
