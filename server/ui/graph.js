// Lays a table's lineage out in columns, and finds where its trouble starts.

import { dotted } from "./format.js";

/** @import { Contract, Identifier, Link } from "./types.js" */

/**
 * @typedef {object} GraphNode
 * @property {Identifier} identifier
 * @property {Link["kind"]} kind
 * @property {Contract | null} freshness
 * @property {number} side -1 upstream, 1 downstream, and 0 for the table itself.
 * @property {GraphNode[]} inputs
 * @property {number} column
 * @property {boolean} isCause
 */

const MOST_IN_A_COLUMN = 8;

/** @param {GraphNode} node */
export function isSpoiling({ kind, freshness }) {
  return (
    kind === "missing" ||
    freshness?.status === "stale" ||
    Boolean(freshness?.reasons.some((reason) => reason.startsWith("upstream-")))
  );
}

/**
 * @param {Pick<GraphNode, "identifier" | "kind" | "freshness">} start
 * @param {Link[]} upstreams
 * @param {Link[]} downstream
 */
function connect(start, upstreams, downstream) {
  /** @type {Map<string, GraphNode>} */
  const nodes = new Map();
  const add = (/** @type {typeof start} */ one, /** @type {number} */ side) => {
    const name = dotted(one.identifier);
    nodes.set(name, nodes.get(name) ?? { ...one, side, inputs: [], column: 0, isCause: false });
  };
  add(start, 0);
  upstreams.forEach((link) => add(link, -1));
  downstream.forEach((link) => add(link, 1));
  const join = (/** @type {Identifier} */ from, /** @type {Identifier} */ to) => {
    const [input, reader] = [nodes.get(dotted(from)), nodes.get(dotted(to))];
    if (input && reader && !reader.inputs.includes(input)) {
      reader.inputs.push(input);
    }
  };
  for (const link of [...upstreams, ...downstream]) {
    link["made-from"].forEach((input) => join(input, link.identifier));
  }
  upstreams.forEach((link) => link["read-by"] && join(link.identifier, link["read-by"]));
  return [...nodes.values()];
}

/**
 * All that it is made from, at any depth.
 * @param {GraphNode} node
 */
function ancestors(node) {
  const found = new Set(node.inputs);
  found.forEach((one) => one.inputs.forEach((input) => found.add(input)));
  return found;
}

/**
 * Each goes one column further out than the farthest that leads to it. Edges that close a cycle
 * are passed over.
 * @param {GraphNode[]} nodes
 */
function assignColumns(nodes) {
  /** @type {Map<GraphNode, number>} */
  const distances = new Map();
  /** @type {(node: GraphNode) => number} */
  const distance = (node) => {
    if (!distances.has(node)) {
      distances.set(node, 0);
      const nearer = node.side < 0 ? nodes.filter((one) => one.inputs.includes(node)) : node.inputs;
      const alike = node.side === 0 ? [] : nearer.filter((one) => one.side === node.side);
      distances.set(node, Math.abs(node.side) + Math.max(0, ...alike.map(distance)));
    }
    return distances.get(node) ?? 0;
  };
  nodes.forEach((node) => {
    node.column = node.side * distance(node);
  });
}

/**
 * The columns from the sources on. Of a long one, those in trouble are kept.
 * @param {Pick<GraphNode, "identifier" | "kind" | "freshness">} start
 * @param {Link[]} upstreams
 * @param {Link[]} downstream
 * @returns {{ shown: GraphNode[], omitted: number }[]}
 */
export function layOut(start, upstreams, downstream) {
  const nodes = connect(start, upstreams, downstream);
  assignColumns(nodes);
  const isStaleTable = (/** @type {GraphNode} */ one) =>
    one.kind === "table" && one.freshness?.status === "stale";
  for (const node of nodes.filter((one) => one.side <= 0)) {
    const others = isStaleTable(node) ? [...ancestors(node)].filter((one) => one !== node) : null;
    node.isCause = node.kind === "missing" || Boolean(others && !others.some(isStaleTable));
  }
  const weight = (/** @type {GraphNode} */ one) => Number(one.isCause) + Number(isSpoiling(one));
  const numbers = [...new Set(nodes.map((node) => node.column))].sort((a, b) => a - b);
  return numbers.map((number) => {
    const all = nodes.filter((one) => one.column === number).sort((a, b) => weight(b) - weight(a));
    const shown = all.slice(0, all.length > MOST_IN_A_COLUMN ? MOST_IN_A_COLUMN - 1 : undefined);
    return { shown, omitted: all.length - shown.length };
  });
}
