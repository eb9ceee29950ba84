// Builds and updates the page. A string always becomes a text node, so nothing from outside can be markup.

/** @typedef {Node | string | false | null | undefined | Children} Child */
/** @typedef {{ length: number, [index: number]: Child }} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: never) => unknown)>} Attributes */

// Controls, and the characters that reorder or hide the text around them.
const UNSEEN = /(?![\t\n\r])[\p{Cc}\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]/gu;
const PATCHED_HANDLERS = /** @type {const} */ (["onclick", "onchange", "onpointermove", "onpointerleave"]);

/** @param {string} text */
function visible(text) {
  return text.replace(UNSEEN, (unseen) => `\\u${unseen.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {Child} child @returns {Node[]} */
function nodesOf(child) {
  if (!child) return [];
  if (typeof child === "string") return [new Text(visible(child))];
  return child instanceof Node ? [child] : Array.from(child).flatMap(nodesOf);
}

/** @template {Element} E @param {E} element @param {Attributes | string} attributes @param {Child} children */
function fill(element, attributes, children) {
  const named = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * An HTML element. A string in place of the attributes is its class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes | string} attributes @param {...Child} children
 */
export function h(tag, attributes = "", ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Attributes | string} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/** @param {Node} old @param {Node} next */
function update(old, next) {
  if (!(old instanceof Element && next instanceof Element)) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return old;
  }
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // What is unfolded is the user's choice.
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of PATCHED_HANDLERS) Reflect.set(old, name, Reflect.get(next, name));
  if (old instanceof HTMLInputElement && next instanceof HTMLInputElement) old.checked = next.checked;
  reconcile(old, [...next.childNodes]);
  return old;
}

/** @param {Element} parent @param {Node[]} wanted */
function reconcile(parent, wanted) {
  const keyed = new Map([...parent.children].map((child) => [keyOf(child), child]));
  /** @type {Node | null} */
  let cursor = parent.firstChild;
  for (const next of wanted) {
    const key = keyOf(next);
    const old = key === null ? cursor : keyed.get(key);
    keyed.delete(key);
    const node = old?.nodeName === next.nodeName && keyOf(old) === key ? update(old, next) : next;
    if (node === cursor) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
  while (cursor?.nextSibling) cursor.nextSibling.remove();
  if (cursor) parent.removeChild(cursor);
}

/**
 * Makes the element's content like `children`, changing only what differs, so that focus, scrolling and
 * selected text outlast a refresh. Elements with a `data-key` keep their identity when they move.
 * @param {Element} parent @param {...Child} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  reconcile(parent, nodesOf(children));
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

let idsIssued = 0;

export function uniqueId() {
  return `id-${idsIssued++}`;
}
