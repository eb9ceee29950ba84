// A selector editor: a plain text area over a coloured copy of its text, in which the broker's error is marked.
import * as api from "../core/api.js";
import { h, patch, uniqueId } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { debounced, poll } from "../core/poll.js";
import { emptyState } from "./blocks.js";
import { LITERAL_TEXT } from "./controls.js";
import { icon } from "./icons.js";
import { tokens } from "./syntax.js";

/** @import { View } from "../core/route.js" */

const LONGEST_COLOURED = 10_000;

/** Text nodes are made here, because the copy must be exactly as long as the text.
 * @param {string} text @param {number} [column] Of the error: in code points, from 1. */
function copyOf(text, column = Infinity) {
  const errorAt = column === Infinity ? column : [...text].slice(0, column - 1).join("").length;
  const pieces =
    text.length <= LONGEST_COLOURED
      ? tokens(text)
      : [text.slice(0, errorAt), text.slice(errorAt, errorAt + 2), text.slice(errorAt + 2)].map((part) => ({
          text: part,
          look: "",
        }));
  let end = 0;
  return [...pieces, { text: " ", look: "" }].map((piece) => {
    end += piece.text.length;
    const isWrong = errorAt < end && errorAt >= end - piece.text.length;
    return h(isWrong ? "mark" : "span", piece.look, new Text(piece.text));
  });
}

/**
 * Edits the view's parameter `selector`. `changed` is called whenever the broker has judged a new text.
 * @param {View} view @param {{ label?: string, isTall?: boolean, changed: () => void }} options
 */
export function selectorEditor(view, { label = "Selector", isTall = false, changed }) {
  const copy = h("pre", { "aria-hidden": "true" });
  const verdict = h("div", { id: uniqueId(), class: "verdict", role: "status" });
  const input = h("textarea", {
    id: uniqueId(),
    rows: 1,
    placeholder: "Such as: releaseYear < 1980",
    "aria-describedby": verdict.id,
    "data-search": true,
    ...LITERAL_TEXT,
  });
  input.value = view.get("selector");

  /** @param {string} selector @param {api.SelectorError} [error] */
  function show(selector, error) {
    patch(copy, copyOf(selector, error?.column));
    input.ariaInvalid = error ? "true" : null;
    verdict.className = `verdict ${error ? "bad" : "good"}`;
    const hint = error?.hint && h("span", "muted", ` ${sentence(error.hint)}`);
    const words = error ? [`Column ${error.column}: ${error.reason}.`, hint] : "The selector is valid.";
    patch(verdict, selector.trim() && [icon(error ? "cross" : "tick"), h("span", "", words)]);
  }

  const check = poll(view.signal, async (signal) => {
    const selector = input.value;
    // If it cannot be checked, the request that uses it fails too, and says why.
    const answer = selector.trim()
      ? await api.checkSelector({ selector }, signal).catch(() => null)
      : undefined;
    if (signal.aborted || selector !== input.value) return false;
    if (answer === null) patch(verdict);
    else show(selector, answer?.selectorError);
    if (selector !== view.get("selector")) {
      view.set({ selector });
      changed();
    } else if (answer?.selectorError) {
      changed();
    }
    return false;
  });

  const checkSoon = debounced(check);
  input.oninput = () => {
    patch(copy, copyOf(input.value));
    checkSoon();
  };
  patch(copy, copyOf(input.value));

  const box = h("div", isTall ? "editor tall" : "editor", copy, input);
  return {
    node: h("div", "field whole", h("label", { for: input.id }, label), box, verdict),
    isWrong: () => input.ariaInvalid === "true",
  };
}

export function unfinishedSelector() {
  return emptyState(
    "selector",
    "The selector has an error",
    "It is marked above. Results show as soon as it is valid.",
  );
}
