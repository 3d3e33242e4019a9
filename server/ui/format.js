// Values as people read them. Times are in UTC, so that two people see the same one.

/** @import { Identifier } from "./types.js" */

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** @type {[number, string][]} */
const UNITS = [
  [DAY_MS, "d"],
  [HOUR_MS, "h"],
  [MINUTE_MS, "min"],
  [SECOND_MS, "s"],
];

/**
 * The two largest units, as in the server's warnings: "12 min", "1 h 30 min".
 * @param {number} ms
 */
export function duration(ms) {
  const index = UNITS.findIndex(([size]) => ms >= size);
  if (index < 0) {
    return ms === 0 ? "0 s" : `${Math.round(ms)} ms`;
  }
  const [size, name] = UNITS[index];
  const whole = `${Math.floor(ms / size)} ${name}`;
  const [nextSize, nextName] = UNITS[index + 1] ?? [Infinity, ""];
  const rest = Math.floor((ms % size) / nextSize);
  return rest > 0 ? `${whole} ${rest} ${nextName}` : whole;
}

/**
 * "2026-12-25 10:00:00". A writer may date a snapshot beyond what a Date can hold.
 * @param {string | number} time
 */
export function dateTime(time) {
  const date = new Date(time);
  return Number.isNaN(date.getTime())
    ? String(time)
    : date.toISOString().replace("T", " ").replace(/\..*/, "");
}

/** @param {number} number */
export function count(number) {
  return number.toLocaleString("en-US");
}

/**
 * "1 table", "2 tables".
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const names = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), names.length - 1);
  const scaled = bytes / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${names[power]}`;
}

/**
 * Rounded down, so that a table that was ever stale does not show 100%.
 * @param {number} share
 */
export function percent(share) {
  return `${Math.floor(share * 1000) / 10}%`;
}

/**
 * One part of a name, quoted as in SQL if it could be taken for several.
 * @param {string} part
 */
export function quoted(part) {
  return /[.,;"`]|^\s|\s$/.test(part) ? `"${part.replaceAll('"', '""')}"` : part;
}

/** @param {Identifier} table */
export function dotted(table) {
  return [...table.namespace, table.name].map(quoted).join(".");
}

/**
 * Where a setting was made, from the API's "table", "file", "namespace:sales" and so on.
 * @param {string} from
 */
export function origin(from) {
  if (from === "table") {
    return "this table";
  }
  if (from === "file") {
    return "a policy file";
  }
  if (from === "predecessor") {
    return "the table that it replaced";
  }
  if (from === "source") {
    return "the table at its source";
  }
  if (from.startsWith("source:")) {
    return `namespace ${from.slice("source:".length)} at its source`;
  }
  return from === "learned" ? "its past commits" : from.replace(":", " ");
}
