// Signing in at the identity provider: an authorization code, with PKCE.

import { ApiError, request } from "./api.js";
import { SECOND_MS } from "./format.js";
import { keep, kept } from "./storage.js";

/** @import { Session } from "./session.js" */
/** @import { Provider } from "./types.js" */

/**
 * @typedef {object} Attempt What the page must know when the browser comes back.
 * @property {Provider} provider
 * @property {string} state
 * @property {string} verifier
 * @property {string} hash
 * @property {boolean} isShared
 */

const ATTEMPT_KEY = "freshberg.sign-in";
const SIGNED_OUT_KEY = "freshberg.signed-out";

/** @param {Uint8Array} bytes */
function base64url(bytes) {
  const text = btoa(String.fromCharCode(...bytes));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function randomText() {
  return base64url(crypto.getRandomValues(new Uint8Array(32)));
}

function ownAddress() {
  return location.origin + location.pathname;
}

/**
 * @param {Provider} provider
 * @param {boolean} isShared
 */
export async function goToProvider(provider, isShared) {
  if (!isSecureContext) {
    throw new ApiError(400, "a browser signs in at a provider only from an https address");
  }
  const [state, verifier] = [randomText(), randomText()];
  const attempt = { provider, state, verifier, hash: location.hash, isShared };
  if (!keep("sessionStorage", ATTEMPT_KEY, JSON.stringify(attempt))) {
    throw new ApiError(400, "signing in at a provider needs the browser's storage, which is off");
  }
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  const url = new URL(provider["authorization-endpoint"]);
  const query = {
    response_type: "code",
    client_id: provider["client-id"],
    redirect_uri: ownAddress(),
    scope: provider.scope,
    state,
    code_challenge: base64url(new Uint8Array(digest)),
    code_challenge_method: "S256",
    // Or the provider would sign whoever comes next in as the one who signed out.
    ...(kept("localStorage", SIGNED_OUT_KEY) && { prompt: "login" }),
  };
  Object.entries(query).forEach(([name, value]) => url.searchParams.set(name, value));
  location.assign(url);
}

/**
 * @param {Provider} provider
 * @param {Record<string, string>} form
 * @param {boolean} isShared
 * @returns {Promise<Session>}
 */
export async function obtainFromProvider(provider, form, isShared) {
  const answer = await request(provider["token-endpoint"], {
    method: "POST",
    form: { ...form, client_id: provider["client-id"] },
  });
  const refreshToken = answer.refresh_token ?? form.refresh_token;
  const renewAtMs = refreshToken && Date.now() + ((answer.expires_in ?? 60) * SECOND_MS) / 2;
  return { token: answer[provider["token-field"]], provider, refreshToken, renewAtMs, isShared };
}

export function isBackFromProvider() {
  return new URLSearchParams(location.search).has("state");
}

/** Trades the code in the address for a session, and puts back the address that was left. */
export async function finishAtProvider() {
  const query = new URLSearchParams(location.search);
  /** @type {Attempt | null} */
  const attempt = JSON.parse(kept("sessionStorage", ATTEMPT_KEY) ?? "null");
  keep("sessionStorage", ATTEMPT_KEY, null);
  history.replaceState(null, "", ownAddress() + (attempt?.hash ?? ""));
  if (!attempt || attempt.state !== query.get("state")) {
    throw new ApiError(400, "that sign-in did not start in this tab; try again");
  }
  const { provider, verifier, isShared } = attempt;
  const code = query.get("code");
  if (!code) {
    const cause = query.get("error_description") ?? query.get("error") ?? "it gave no code";
    throw new ApiError(400, `the identity provider refused: ${cause}`);
  }
  const form = {
    grant_type: "authorization_code",
    code,
    redirect_uri: ownAddress(),
    code_verifier: verifier,
  };
  const session = await obtainFromProvider(provider, form, isShared).catch(
    ({ status, message }) => {
      const hint = status ? "" : `; is ${location.origin} among its client's web origins?`;
      throw new ApiError(400, `the identity provider gave no token: ${message}${hint}`);
    },
  );
  keep("localStorage", SIGNED_OUT_KEY, null);
  return session;
}

/**
 * @param {Provider} provider
 * @param {string | undefined} refreshToken
 */
export async function leaveProvider(provider, refreshToken) {
  keep("localStorage", SIGNED_OUT_KEY, "true");
  const endpoint = provider["revocation-endpoint"];
  if (endpoint && refreshToken) {
    const form = { token: refreshToken, client_id: provider["client-id"] };
    await request(endpoint, { method: "POST", form }).catch(() => {});
  }
}
