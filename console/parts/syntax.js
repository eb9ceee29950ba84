// Colours a selector's text. Whether it is valid is for the broker to say.
import { h } from "../core/dom.js";
import { cut } from "../core/format.js";

const TOKEN =
  /'(?:[^']|'')*'?|"(?:[^"]|"")*"?|\d[\w.]*|[\p{L}_$][\p{L}\p{N}_$.]*|\s+|[<>!=]=|<>|&&|\|\||./gsu;
const KEYWORD = /^(and|or|not|between|in|like|escape|is|null|true|false)$/i;

/** Together they are the whole text. @param {string} text */
export function tokens(text) {
  return (text.match(TOKEN) ?? []).map((token) => ({
    text: token,
    look: /^['\d]/.test(token) ? "literal" : KEYWORD.test(token) ? "keyword" : "",
  }));
}

/** @param {string} text */
export function coloured(text) {
  return tokens(text).map((token) => (token.look ? h("span", token.look, token.text) : token.text));
}

/** @param {string} text @param {number} [most] Characters to show. */
export function selectorText(text, most = 160) {
  return h("code", "selector", coloured(cut(text, most)));
}
