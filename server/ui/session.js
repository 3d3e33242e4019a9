// Who is signed in. Only the token is kept, never the secret.

import { ApiError, asApiError, request } from "./api.js";
import { SECOND_MS } from "./format.js";
import { finishAtProvider, leaveProvider, obtainFromProvider } from "./provider.js";
import { keep, kept } from "./storage.js";

/** @import { RequestOptions } from "./api.js" */
/** @import { Caller, Identifier, Privilege, Provider } from "./types.js" */

/**
 * @typedef {object} Session
 * @property {string} token
 * @property {number} [renewAtMs] Absent for a pasted token, which is not ours to renew or revoke.
 * @property {string} [previousToken] The one that it was exchanged for, which may still be good.
 * @property {Provider} [provider] The identity provider that gave it, if the page signed in there.
 * @property {string} [refreshToken] The provider's.
 * @property {boolean} isShared With the browser's other tabs.
 */

const KEY = "freshberg.session";
const TOKEN_ROUTE = "v1/oauth/tokens";
const PROVIDER_PAUSE_MS = 5 * SECOND_MS;
const PRIVILEGES = ["monitor", "read", "write", "admin"];

/** Fires "refused" when the catalog wants a token, or no longer takes ours. */
export const sessionEvents = new EventTarget();

/** @type {Session | null} Stands in where the browser has storage turned off. */
let unstored = null;
/** @type {Promise<void> | undefined} */
let renewal;

/** @returns {Session | null} */
function current() {
  return unstored ?? JSON.parse(kept("sessionStorage", KEY) ?? kept("localStorage", KEY) ?? "null");
}

/** @param {Session} session */
function save(session) {
  const area = session.isShared ? "localStorage" : "sessionStorage";
  // This tab's own token would otherwise be used in place of a new, shared one.
  keep("sessionStorage", KEY, null);
  unstored = keep(area, KEY, JSON.stringify(session)) ? null : session;
}

function forget() {
  keep(current()?.isShared ? "localStorage" : "sessionStorage", KEY, null);
  unstored = null;
}

/**
 * @param {Record<string, string>} form
 * @param {boolean} isShared
 * @returns {Promise<Session>}
 */
async function obtain(form, isShared) {
  const answer = await request(TOKEN_ROUTE, { method: "POST", form });
  const renewAtMs = Date.now() + (answer.expires_in * SECOND_MS) / 2;
  return { token: answer.access_token, previousToken: form.subject_token, renewAtMs, isShared };
}

/**
 * @param {string} id
 * @param {string} secret
 * @param {boolean} isShared
 */
export async function signIn(id, secret, isShared) {
  const form = { grant_type: "client_credentials", client_id: id, client_secret: secret };
  save(await obtain(form, isShared));
}

/**
 * @param {string} pasted With or without the words of its header, quotes and line breaks.
 * @param {boolean} isShared
 */
export async function signInWithToken(pasted, isShared) {
  const token = pasted
    .replace(/^\W*(authorization:\s*)?bearer\s/i, "")
    .replace(/[\s"'\u200b]/g, "");
  if (!/^[!-~]+$/.test(token)) {
    throw new ApiError(400, "that is not a token: it is empty, or holds characters beyond ASCII");
  }
  if (/^([\w.@-]+:)?fbs_/.test(token)) {
    throw new ApiError(400, "that is a client's secret and not a token; enter it as the secret");
  }
  await request("v1/access/me", { token });
  save({ token, isShared });
}

export async function finishSignIn() {
  const session = await finishAtProvider();
  await request("v1/access/me", { token: session.token });
  save(session);
}

export async function signOut() {
  const session = current();
  forget();
  if (session?.provider) {
    await leaveProvider(session.provider, session.refreshToken);
  } else if (session?.renewAtMs) {
    const tokens = [session.token, session.previousToken].filter(Boolean);
    // The page has let go of them either way, and they run out by themselves.
    await Promise.allSettled(
      tokens.map((token) => request("v1/access/me/token", { method: "DELETE", token })),
    );
  }
}

/** @param {Session} session */
function successor({ token, provider, refreshToken, isShared }) {
  const exchange = "urn:ietf:params:oauth:grant-type:token-exchange";
  return provider && refreshToken
    ? obtainFromProvider(
        provider,
        { grant_type: "refresh_token", refresh_token: refreshToken },
        isShared,
      )
    : obtain({ grant_type: exchange, subject_token: token }, isShared);
}

function dueSession() {
  const session = current();
  return session?.renewAtMs && Date.now() >= session.renewAtMs ? session : null;
}

async function renew() {
  const session = dueSession();
  if (!session) {
    return;
  }
  const pauseMs = session.provider ? PROVIDER_PAUSE_MS : 0;
  const renewed = await successor(session).catch((thrown) => ({
    ...session,
    renewAtMs: asApiError(thrown).isRefusal ? undefined : Date.now() + pauseMs,
  }));
  if (current()?.token === session.token) {
    save(renewed);
  }
}

/** Exchanges the token once half its life is over. After a failure a later call tries again. */
export async function renewIfDue() {
  const session = dueSession();
  if (session) {
    // A provider may take a refresh token only once, so the tabs that share one take turns.
    const inTurn = async () =>
      await (session.provider ? navigator.locks.request(KEY, renew) : renew());
    renewal ??= inTurn().finally(() => {
      renewal = undefined;
    });
    await renewal;
  }
}

/**
 * A request with the session's token, if there is one.
 * @param {string} path
 * @param {RequestOptions} options
 * @returns {Promise<any>}
 */
export async function call(path, options = {}) {
  // A provider's token is short-lived, and may have run out while the laptop slept.
  if (current()?.provider) {
    await renewIfDue();
  }
  const token = current()?.token;
  try {
    return await request(path, { ...options, token });
  } catch (thrown) {
    if (asApiError(thrown).status === 401 && current()?.token === token) {
      forget();
      sessionEvents.dispatchEvent(new CustomEvent("refused", { detail: Boolean(token) }));
    }
    throw thrown;
  }
}

/**
 * The server decides. Knowing beforehand keeps refusals out of its audit log.
 * @param {Caller} caller
 * @param {Privilege} privilege
 * @param {Identifier} table
 */
export function holds(caller, privilege, table) {
  return (
    caller.principal === null ||
    caller.grants.some((grant) => {
      const levels = grant.namespace ?? [];
      return (
        PRIVILEGES.indexOf(grant.privilege) >= PRIVILEGES.indexOf(privilege) &&
        levels.every((level, index) => level === table.namespace[index]) &&
        (grant.table === null ||
          (grant.table === table.name && levels.length === table.namespace.length))
      );
    })
  );
}
