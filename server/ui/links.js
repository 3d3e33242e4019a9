// The address holds all that a page shows, so any view can be shared as a link.

import { quoted } from "./format.js";

/** @import { Identifier } from "./types.js" */

/** @typedef {Record<string, string | null | undefined>} Parameters Empty ones are left out. */
/** @typedef {"lake" | "mine" | "report" | "maintenance" | "alerts" | "events"} ListPage */
/** @typedef {{ page: ListPage | "unknown" } | { page: "table" | "view", table: Identifier }} Place */

/** @type {Map<string, ListPage>} */
const LIST_PAGES = new Map([
  ["/", "lake"],
  ["/mine", "mine"],
  ["/report", "report"],
  ["/maintenance", "maintenance"],
  ["/alerts", "alerts"],
  ["/events", "events"],
]);

export function currentPath() {
  return location.hash.slice(1).split("?")[0].replace(/\/+$/, "") || "/";
}

export function currentQuery() {
  const start = location.hash.indexOf("?");
  return Object.fromEntries(new URLSearchParams(start < 0 ? "" : location.hash.slice(start)));
}

/** @returns {Place} */
export function currentPlace() {
  const path = currentPath();
  const page = LIST_PAGES.get(path);
  if (page) {
    return { page };
  }
  try {
    const [, section, ...parts] = path.split("/").map(decodeURIComponent);
    const name = parts.pop();
    // A browser would resolve dots in the request's path, and no name may be made of them.
    const isName = (/** @type {string} */ part) => !/^\.{0,2}$/.test(part);
    const kind = section === "tables" ? "table" : section === "views" && "view";
    return kind && name && parts.length > 0 && [...parts, name].every(isName)
      ? { page: kind, table: { namespace: parts, name } }
      : { page: "unknown" };
  } catch {
    return { page: "unknown" };
  }
}

/** @param {Parameters} parameters */
export function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    value ? `${name}=${encodeURIComponent(value).replaceAll("%2C", ",")}` : [],
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/**
 * @param {string} path
 * @param {Parameters} parameters
 */
export function link(path, parameters = {}) {
  return `#${path}${queryString(parameters)}`;
}

/**
 * @param {Identifier} table
 * @param {"table" | "view"} kind
 */
export function linkToTable(table, kind = "table") {
  return link(`/${kind}s/${[...table.namespace, table.name].map(encodeURIComponent).join("/")}`);
}

/** @param {string[]} namespace */
export function linkToReport(namespace) {
  return link("/report", { namespace: namespace.map(quoted).join(".") });
}

/**
 * @param {Identifier} table
 * @param {string} [type]
 */
export function linkToEvents(table, type) {
  return link("/events", { type, table: [...table.namespace, table.name].join(".") });
}

/**
 * This page with other parameters, from the start of its list unless they name a page.
 * @param {Parameters} changes
 */
export function linkWith(changes) {
  return link(currentPath(), { ...currentQuery(), page: null, ...changes });
}

/**
 * The values of a parameter that lists several.
 * @param {string} name
 */
export function chosen(name) {
  return (currentQuery()[name] ?? "").toLowerCase().split(/[, ]+/).filter(Boolean);
}

/**
 * This page with a value added to such a parameter, or taken from it.
 * @param {string} name
 * @param {string} value
 */
export function linkToggling(name, value) {
  const values = chosen(name);
  const toggled = values.includes(value)
    ? values.filter((one) => one !== value)
    : [...values, value];
  return linkWith({ [name]: toggled.join(",") });
}
