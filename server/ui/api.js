// Requests to the catalog. Paths are relative, so a proxy may serve all of it under a prefix.

import { SECOND_MS } from "./format.js";
import { queryString } from "./links.js";

/** @import { Identifier } from "./types.js" */
/** @import { Parameters } from "./links.js" */

const TIMEOUT_MS = 20 * SECOND_MS;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the catalog said no, rather than failing to answer. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500 && this.status !== 408 && this.status !== 429;
  }

  get explanation() {
    return this.isRefusal ? this.message : `no word from the catalog: ${this.message}`;
  }
}

/** @param {unknown} thrown */
export function asApiError(thrown) {
  return thrown instanceof ApiError ? thrown : new ApiError(0, String(thrown));
}

// Each string, with the integer that follows it if it is a key.
const STRING_AND_INTEGER = /("[^"\\]*(?:\\.[^"\\]*)*")(?:\s*:\s*(-?\d+))?/g;

/**
 * Iceberg's metadata has 64-bit snapshot ids as numbers. They are quoted before they are parsed.
 * @param {string} text
 */
function parseKeepingIds(text) {
  return JSON.parse(
    text.replace(STRING_AND_INTEGER, (whole, key, digits) =>
      digits && key.endsWith('snapshot-id"') ? `${key}:"${digits}"` : whole,
    ),
  );
}

/**
 * @typedef {object} RequestOptions
 * @property {string} [method]
 * @property {Parameters} [query]
 * @property {object} [json]
 * @property {Record<string, string>} [form]
 * @property {string} [token]
 * @property {AbortSignal} [signal]
 */

/**
 * @param {string} path
 * @param {RequestOptions} options
 */
async function exchange(path, { method, query, json, form, token, signal }) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const response = await fetch(path + queryString(query ?? {}), {
      method,
      headers: {
        ...(token && { Authorization: `Bearer ${token}` }),
        ...(json && { "Content-Type": "application/json" }),
      },
      body: form ? new URLSearchParams(form) : json && JSON.stringify(json),
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    return { status: response.status, text: await response.text() };
  } catch {
    throw new ApiError(0, timeout.aborted ? "it does not answer" : "it cannot be reached");
  }
}

/**
 * Gives the answer's JSON, or throws an ApiError with the catalog's own message.
 * @param {string} path
 * @param {RequestOptions} options
 * @returns {Promise<any>}
 */
export async function request(path, options = {}) {
  const { status, text } = await exchange(path, options);
  let body;
  try {
    body = status === 204 ? null : parseKeepingIds(text);
  } catch {
    throw new ApiError(0, `something else answered in its place, with HTTP ${status}`);
  }
  if (status >= 300) {
    throw new ApiError(status, body?.error?.message ?? body?.error_description ?? `HTTP ${status}`);
  }
  return body;
}

/**
 * @param {Identifier} table
 * @param {"table" | "view"} kind
 */
export function tablePath({ namespace, name }, kind = "table") {
  const levels = encodeURIComponent(namespace.join("\x1f"));
  return `v1/namespaces/${levels}/${kind}s/${encodeURIComponent(name)}`;
}
