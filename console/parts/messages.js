// Messages in tables, and their values and bodies as text.
import { h } from "../core/dom.js";
import { bytes, cut, moment } from "../core/format.js";
import { address } from "../core/route.js";
import { link, linkButton, titled } from "./blocks.js";

/** @import { Message, Query, Value } from "../core/api.js" */
/** @import { Column, Layout } from "./table.js" */

export const PREVIEW_BYTES = 160;
const PREVIEWED_PROPERTIES = 5;
const DEEPEST_INDENT = 20;

/** @type {Record<Value["type"], string>} */
export const TYPE_NAMES = {
  absent: "absent",
  boolean: "boolean",
  integer: "integer",
  real: "real",
  string: "string",
  untyped: "untyped text",
  opaque: "opaque",
};

/** A string is in quotes, so that '7' and 7 look as different as they are. @param {Value} value */
export function valueText({ type, value, isCut }, most = 2000) {
  if (value === undefined) return "not comparable";
  const text = cut(value, most) + (isCut ? "…" : "");
  return type === "string" || (type === "untyped" && !/^([+-]?[\d.]+|true|false)$/.test(value))
    ? `'${text}'`
    : text;
}

/** @param {Message} message */
function propertyChips({ properties, propertyCount, isReadable }) {
  const more = propertyCount - PREVIEWED_PROPERTIES;
  if (propertyCount === 0) return h("span", "muted", isReadable ? "None" : "Unreadable");
  return h(
    "div",
    "chips",
    properties
      .slice(0, PREVIEWED_PROPERTIES)
      .map((each) => h("code", "", h("span", "muted", `${cut(each.name, 32)} `), valueText(each, 32))),
    more > 0 && h("span", "muted", `+${more}`),
  );
}

/** @param {Message} message */
function bodyPreview({ body }) {
  if (body.encoding === "text" && body.size > 0) return h("div", "preview", cut(body.data, PREVIEW_BYTES));
  const kind = body.encoding === "none" ? "Unreadable" : "Binary";
  return h("span", "muted", body.size === 0 ? "Empty" : `${kind}, ${bytes(body.size)}`);
}

/** @param {() => Query} context What the page of a message should be opened with. */
export function messageColumns(context) {
  const page = (/** @type {Message} */ { topic, id }) => address("message", { topic, id, ...context() });
  return /** @satisfies {Record<string, Column<Message>>} */ ({
    id: {
      title: "Message",
      kind: "fit",
      cell: (row) => titled(link(page(row), row.id), moment(row.storedMs)),
    },
    properties: { title: "Properties", kind: "half", cell: propertyChips },
    body: { title: "Body", kind: "wide", cell: bodyPreview },
    why: {
      title: "Explanation",
      kind: "fit untitled wide",
      cell: (row) => linkButton(page(row), "Explain", undefined, "small"),
    },
  });
}

/** @param {string} label @param {Column<Message>[]} columns @returns {Layout<Message>} */
export function messageLayout(label, columns) {
  return { label, columns, key: (row) => row.id };
}

/** @param {string} base64 */
export function hexDump(base64) {
  const lines = atob(base64).match(/.{1,16}/gs) ?? [];
  const hex = (/** @type {number} */ value, /** @type {number} */ width) =>
    value.toString(16).padStart(width, "0");
  return lines
    .map((line, index) => {
      const codes = [...line]
        .map((byte) => hex(byte.charCodeAt(0), 2))
        .join("")
        .replace(/.{4}(?!$)/g, "$& ");
      return `${hex(index * 16, 6)}  ${codes.padEnd(39)}  ${line.replace(/[^ -~]/g, ".")}`;
    })
    .join("\n");
}

/** Changes only white space, where parsing and writing would round numbers. Undefined unless it is an object or
 * an array in JSON. @param {string} text */
export function indentedJson(text) {
  try {
    if (!(JSON.parse(text) instanceof Object)) return undefined;
  } catch {
    return undefined;
  }
  let depth = 0;
  const newLine = (/** @type {number} */ step) => {
    depth += step;
    return `\n${"  ".repeat(Math.min(depth, DEEPEST_INDENT))}`;
  };
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    return token === ":" ? ": " : token.trim();
  });
}
