// The pieces that pages share. All but `panel` and `filterField` may be given to `patch`.

import { h, patch, svg } from "./dom.js";
import { dateTime, duration, quoted } from "./format.js";
import { currentQuery, linkToTable, linkWith } from "./links.js";

/** @import { Content } from "./dom.js" */
/** @import { Feed } from "./feed.js" */
/** @import { Contract, Health, Identifier, Paged, Status } from "./types.js" */

const TYPING_PAUSE_MS = 150;
const CIRCLE = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13z";
const OCTAGON = "M5.3 1.5h5.4l3.8 3.8v5.4l-3.8 3.8H5.3l-3.8-3.8V5.3z";

/** Each verdict has a shape and a word, so that none is told by colour alone. */
const SHAPES = {
  fresh: `${CIRCLE}M5.2 8.2l2 2 3.6-4`,
  late: `${CIRCLE}M8 4.5V8l2.4 1.6`,
  unknown: `${CIRCLE}M6.2 6.4a1.8 1.8 0 1 1 2.6 1.6c-.6.3-.8.6-.8 1.1M8 11.4v.1`,
  stale: `${OCTAGON}M5.8 5.8l4.4 4.4m0-4.4l-4.4 4.4`,
  healthy: "M1.5 8.5h3l2-5 3 9 2-4h3",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  critical: "M8 1l7 7-7 7-7-7zM8 5v3.5M8 10.8v.1",
  info: `${CIRCLE}M8 7.5V11M8 5v.1`,
};

/** @typedef {Status | Health | "info"} Verdict */

/**
 * What a table was at some past time.
 * @param {Verdict} verdict
 * @param {Content} [prefix]
 */
export function pastBadge(verdict, prefix) {
  const icon = svg(
    "svg",
    { viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: SHAPES[verdict] }),
  );
  return h("span", { class: `badge ${verdict}` }, icon, h("span", {}, prefix, verdict));
}

/**
 * What a table is now, for as long as the page is current.
 * @param {Verdict} verdict
 */
export function badge(verdict) {
  return pastBadge(verdict, h("span", { class: "was" }, "was "));
}

/** @param {Content[]} content */
export function muted(...content) {
  return h("span", { class: "muted" }, ...content);
}

/** @param {Content[]} content */
export function note(...content) {
  return h("p", { class: "note" }, ...content);
}

export function none() {
  return h("span", { class: "muted none" }, "–");
}

/**
 * Each part is isolated, so that one written right to left stays in its place.
 * @param {Identifier} table
 */
export function tableName(table) {
  const levels = table.namespace.flatMap((level) => [h("bdi", {}, quoted(level)), "."]);
  return h("span", { class: "name" }, muted(levels), h("bdi", {}, quoted(table.name)));
}

/**
 * @param {Identifier} table
 * @param {string} [key] What tells its row from the others, if the table does not.
 * @param {"table" | "view"} [kind]
 */
export function tableLink(table, key, kind) {
  const href = linkToTable(table, kind);
  return h("a", { href, class: "table-link", "data-key": key ?? href }, tableName(table));
}

/**
 * A writer that does not name itself is known by its User-Agent, of which the first word will do.
 * @param {string} name
 */
export function writerName(name) {
  const product = /^[\w.-]+\/\d\S*(?= )/.exec(name)?.[0];
  const shown =
    product?.startsWith("Mozilla/") && /AppleWebKit|Gecko/.test(name) ? "a browser" : product;
  return h("bdi", { title: shown && name }, shown ?? name);
}

/** @param {string | number} time */
export function timestamp(time) {
  return h("time", { title: new Date(time).toString() }, dateTime(time), muted(" UTC"));
}

/**
 * A button that copies the text. main.js handles the click.
 * @param {string} text
 * @param {string} what
 */
export function copyButton(text, what) {
  const attributes = { type: "button", class: "copy", "aria-label": `Copy ${what}` };
  return h("button", { ...attributes, "data-copy": text }, "Copy");
}

/** @param {string | null} id */
export function snapshotId(id) {
  return id === null ? none() : h("code", { class: "id" }, id);
}

/**
 * @param {number} share Of the full width.
 * @param {string} tone A verdict, or "plain".
 */
export function meter(share, tone) {
  const width = `${(Math.min(share, 1) * 100).toFixed(1)}%`;
  return svg(
    "svg",
    { class: `meter ${tone}`, "aria-hidden": "true" },
    svg("rect", { width, height: "100%" }),
  );
}

/**
 * The age of a table's data, and how much of its limit that is.
 * @param {Contract} contract
 */
export function ageAgainstLimit(contract) {
  const ageMs = contract["as-of"]["age-ms"];
  const has = (/** @type {string} */ reason) => contract.reasons.includes(reason);
  if (ageMs === null) {
    return muted(
      has("evidence-pending") ? "still reading" : has("no-data") ? "no data" : "not known",
    );
  }
  const limitMs = contract.policy["stale-after-ms"] ?? contract.policy["warn-after-ms"];
  const age = h("span", { class: "figure" }, duration(ageMs));
  if (limitMs === null) {
    // A deadline, or a limit on something else, may still name a time.
    const leftMs = Date.parse(contract["stale-at"] ?? "") - Date.parse(contract["evaluated-at"]);
    return [
      age,
      !contract.policy.from && muted(" / no limit"),
      leftMs > 0 && h("small", { class: "due" }, `due in ${duration(leftMs)}`),
    ];
  }
  const isLate = has("data-late") || has("cadence-broken");
  const tone = has("data-too-old") ? "stale" : isLate ? "late" : "plain";
  return [age, muted(` / ${duration(limitMs)}`), meter(ageMs / Math.max(limitMs, 1), tone)];
}

/**
 * A heading that starts with "#" is that of a column of numbers.
 * @param {string} label
 * @param {string[]} headings
 * @param {Content[][]} rows
 */
export function grid(label, headings, rows) {
  const names = headings.map((heading) => heading.replace(/^#/, ""));
  const kinds = headings.map((heading) => heading.startsWith("#") && "number");
  const head = names.map((name, index) => h("th", { scope: "col", class: kinds[index] }, name));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, index) =>
        h("td", { class: kinds[index], "data-label": names[index] }, cell),
      ),
    ),
  );
  const table = h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, head)));
  table.append(h("tbody", {}, body));
  return h("div", { class: "grid" }, table);
}

/**
 * A link that stands for one of several choices.
 * @param {string | false} href False for one that would lead nowhere.
 * @param {boolean} isChosen
 * @param {Content[]} content
 */
export function choice(href, isChosen, ...content) {
  return h("a", { href, class: "choice", "aria-current": isChosen && "true" }, ...content);
}

/**
 * @param {Paged} answer
 * @param {string} first
 * @param {string} next
 */
export function pager(answer, first, next) {
  const token = answer["next-page-token"];
  const links = [
    currentQuery().page && h("a", { href: linkWith({}), "data-key": "first" }, `← ${first}`),
    token && h("a", { href: linkWith({ page: token }), "data-key": "next" }, `${next} →`),
  ];
  return links.some(Boolean) && h("nav", { class: "pager", "aria-label": "Paging" }, links);
}

/** A list that fills the page is read from its top when it moves on to its next page. */
export function scrollUpForPaging() {
  if (document.activeElement?.closest(".pager")) {
    scrollTo(0, 0);
  }
}

/** @param {string} message The catalog's, which starts in lower case. */
export function problem(message) {
  return h("p", { class: "problem" }, message.charAt(0).toUpperCase() + message.slice(1));
}

/**
 * @template T
 * @param {Feed<T>} feed
 * @param {(value: T) => Content} render
 * @returns {Content}
 */
export function rendered(feed, render) {
  if (feed.value !== undefined) {
    return render(feed.value);
  }
  return feed.error ? problem(feed.error.explanation) : note("Loading…");
}

/**
 * An element that shows a feed's latest answer.
 * @template T
 * @param {Feed<T>} feed
 * @param {(value: T) => Content} render
 */
export function following(feed, render) {
  const element = h("div");
  feed.watch(() => {
    const isBehind = feed.error && feed.value !== undefined;
    patch(
      element,
      rendered(feed, render),
      isBehind && h("p", { class: "behind" }, `Not updated: ${feed.error?.message}.`),
    );
  });
  return element;
}

/**
 * @param {string} title
 * @param {Content} body
 * @param {Content} [tools] Shown beside the title.
 */
export function panel(title, body, tools) {
  const header = h("header", {}, h("h2", {}, title), tools);
  return h("section", { class: "panel", "aria-label": title }, header, body);
}

/**
 * An input that is kept in step with a parameter of the address.
 * @param {string} name
 * @param {string} label
 * @param {AbortSignal} visit
 * @param {"input" | "change"} when "input" applies it as it is typed.
 */
export function filterField(name, label, visit, when = "change") {
  const input = h("input", {
    type: "search",
    name,
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const adopt = () => {
    input.value = currentQuery()[name] ?? "";
  };
  const apply = () => {
    if (input.value !== (currentQuery()[name] ?? "")) {
      history.replaceState(null, "", linkWith({ [name]: input.value }));
      dispatchEvent(new HashChangeEvent("hashchange"));
    }
  };
  let timer = 0;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    if (when === "input" || !input.value) {
      timer = setTimeout(() => visit.aborted || apply(), TYPING_PAUSE_MS);
    }
  });
  input.addEventListener("change", () => visit.aborted || apply());
  // A tap on a link leaves the focus where it is, and so brings no `change`.
  addEventListener("pointerdown", ({ target }) => target === input || apply(), { signal: visit });
  addEventListener("hashchange", adopt, { signal: visit });
  adopt();
  return input;
}
