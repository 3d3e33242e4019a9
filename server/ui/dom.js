// Building and updating elements. Text only ever becomes a text node, never markup.

/** @typedef {Node | string | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly (Leaf | readonly Leaf[])[]} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

// These would reorder the text around them, or make two names look alike.
const INVISIBLE = /[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]/g;

/** @param {string} text */
export function spellOutInvisible(text) {
  return text.replace(INVISIBLE, (mark) => {
    return `‹U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`;
  });
}

/**
 * @param {Content[]} content
 * @returns {Node[]}
 */
function nodesOf(content) {
  return content.flat(2).flatMap((leaf) => {
    if (!leaf) {
      return [];
    }
    return typeof leaf === "string" ? document.createTextNode(spellOutInvisible(leaf)) : leaf;
  });
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...nodesOf(content));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * An element of index.html.
 * @param {string} id
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Element} old
 * @param {Element} wanted
 */
function patchAttributes(old, wanted) {
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) {
      old.removeAttribute(name);
    }
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) {
      old.setAttribute(name, value);
    }
  }
}

/**
 * @param {Element} parent
 * @param {Node[]} children
 */
function patchChildren(parent, children) {
  children.forEach((wanted, index) => {
    const old = parent.childNodes[index];
    if (!old) {
      parent.append(wanted);
    } else if (old.nodeName !== wanted.nodeName) {
      old.replaceWith(wanted);
    } else if (old instanceof Element && wanted instanceof Element) {
      patchAttributes(old, wanted);
      patchChildren(old, [...wanted.childNodes]);
    } else if (old.nodeValue !== wanted.nodeValue) {
      old.nodeValue = wanted.nodeValue;
    }
  });
  while (parent.childNodes.length > children.length) {
    parent.lastChild?.remove();
  }
}

/**
 * Changes only what differs, so that an update keeps the selection, the focus and the scrolling.
 * Old elements are kept in place of new ones: `content` must have no listeners and no inputs.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function patch(parent, ...content) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const key = focused?.getAttribute("data-key");
  patchChildren(parent, nodesOf(content));
  // When rows change places the focus follows its table, so that Enter opens no other.
  if (key && !(focused?.isConnected && focused.getAttribute("data-key") === key)) {
    const moved = parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (moved instanceof HTMLElement) {
      moved.focus({ preventScroll: true });
    } else if (focused instanceof HTMLElement) {
      focused.blur();
    }
  }
}
