// Whether the page may still be believed. Once it may not, each status reads "was fresh", in grey.

import { byId, h, patch } from "./dom.js";
import { SECOND_MS, dateTime } from "./format.js";

/** @import { Feed } from "./feed.js" */

const BELIEVED_FOR_MS = 8 * SECOND_MS;

/** @param {Feed<unknown>} feed */
function show(feed) {
  const outage = feed.error?.isRefusal ? undefined : feed.error;
  const isCurrent = !outage && feed.ageMs < BELIEVED_FOR_MS;
  const hasAnswered = Number.isFinite(feed.ageMs);
  document.body.classList.toggle("outdated", !isCurrent && feed.value !== undefined);
  const label = isCurrent ? "Live" : outage || hasAnswered ? "Not current" : "Connecting";
  const pulse = h("span", { class: isCurrent ? "pulse live" : "pulse" }, label);
  patch(byId("pulse"), !feed.error?.isRefusal && pulse);
  const since = hasAnswered && dateTime(feed.askedAtMs);
  patch(
    byId("banner"),
    outage &&
      h(
        "p",
        {},
        h("strong", {}, `No word from the catalog: ${outage.message}. `),
        since && `This page is as of ${since} UTC, and any table may have turned stale since. `,
        "Trying again.",
      ),
  );
}

/**
 * Ties the page's standing to the feed that its statuses come from.
 * @param {Feed<unknown>} feed
 * @param {AbortSignal} visit
 */
export function showLiveness(feed, visit) {
  feed.watch(() => show(feed));
  // A catalog that hangs causes no error for a while, and a hidden tab asks nothing at all.
  const timer = setInterval(() => show(feed), SECOND_MS / 2);
  document.addEventListener("visibilitychange", () => show(feed), { signal: visit });
  visit.addEventListener("abort", () => {
    clearInterval(timer);
    document.body.classList.remove("outdated");
    patch(byId("pulse"));
    patch(byId("banner"));
  });
}
