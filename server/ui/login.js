// Signing in. The address is left as it is, so a shared link opens afterwards.

import { ApiError, asApiError, request } from "./api.js";
import { h, patch } from "./dom.js";
import { field, onSubmit } from "./forms.js";
import { goToProvider } from "./provider.js";
import { signIn, signInWithToken } from "./session.js";
import { note, problem } from "./widgets.js";

/** @import { Page } from "./main.js" */
/** @import { Provider } from "./types.js" */

/**
 * `freshberg client create` prints "ID:SECRET", and people paste that whole into either field.
 * @param {string} id
 * @param {string} secret
 */
function credentials(id, secret) {
  const pair = /^([\w.@-]+):(.+)$/.exec(secret ? secret.trim() : id.trim());
  const isPair = pair && (!secret || !id.trim() || pair[1] === id.trim());
  return isPair ? [pair[1], pair[2]] : [id, secret];
}

/**
 * A button for the identity provider, once the catalog has said that it has one.
 * @param {HTMLInputElement} isShared
 * @param {string | undefined} failure
 */
function providerChoice(isShared, failure) {
  const outcome = h("div", failure ? { role: "alert" } : {}, failure && problem(failure));
  const choice = h("div", { class: "provider" }, outcome);
  const offer = (/** @type {{ provider: Provider | null }} */ { provider }) => {
    if (!provider) {
      return;
    }
    const label = `Sign in at ${new URL(provider.issuer).host}`;
    const button = h("button", { type: "button", class: "primary" }, label);
    button.addEventListener("click", () =>
      goToProvider(provider, isShared.checked).catch((thrown) => {
        outcome.role = "alert";
        patch(outcome, problem(asApiError(thrown).explanation));
      }),
    );
    choice.prepend(button);
    choice.append(h("p", { class: "or" }, "or"));
    if (!(document.activeElement instanceof HTMLInputElement && document.activeElement.value)) {
      button.focus();
    }
  };
  // The other ways to sign in tell of an outage.
  request("v1/access/sign-in").then(offer, () => {});
  return choice;
}

/**
 * @param {boolean} hasExpired
 * @param {() => void} onSignedIn
 * @param {string} [failure]
 * @returns {Page}
 */
export function loginPage(hasExpired, onSignedIn, failure) {
  const id = h("input", { autocomplete: "username", autocapitalize: "off" });
  const secret = h("input", { type: "password", autocomplete: "current-password" });
  // As a second password field, a password manager would fill it with the secret.
  const token = h("input", { class: "masked", autocomplete: "off", spellcheck: "false" });
  const isShared = h("input", { type: "checkbox" });
  const form = h(
    "form",
    {},
    field("Client id", id),
    field("Client secret", secret),
    h("p", { class: "or" }, "or"),
    field("Bearer token", token),
    h("label", { class: "check" }, isShared, "Stay signed in across this browser's tabs"),
    h("button", { class: "primary" }, "Sign in"),
  );
  let isTokenNewer = false;
  form.addEventListener("input", ({ target }) => {
    isTokenNewer = target === isShared ? isTokenNewer : target === token;
  });
  onSubmit(form, async () => {
    const [name, password] = credentials(id.value, secret.value);
    const byToken = () => signInWithToken(token.value, isShared.checked);
    const hasToken = Boolean(token.value.trim());
    if (password.trim()) {
      // Either field may be left over from an earlier try, or filled by a password manager.
      await signIn(name, password, isShared.checked).catch((thrown) =>
        hasToken && isTokenNewer && asApiError(thrown).isRefusal
          ? byToken()
          : Promise.reject(thrown),
      );
    } else if (hasToken) {
      await byToken();
    } else {
      throw new ApiError(400, "enter the client's secret, or a bearer token");
    }
    onSignedIn();
  });
  const reason = hasExpired
    ? "Your token has expired or was revoked. Sign in again to go on where you were."
    : "This catalog shows each person the tables that they have been granted.";
  const box = h(
    "section",
    { class: "panel login" },
    h("h1", {}, "Sign in"),
    note(reason),
    providerChoice(isShared, failure),
    form,
  );
  return { title: "Sign in", content: [box], focus: id };
}
