import { h } from "./core/dom.js";
import { address } from "./core/route.js";
import { PAGES } from "./pages/index.js";
import { ask } from "./parts/controls.js";

const TYPING = "input:not([type=checkbox]), textarea, select";

export function showShortcuts() {
  /** @param {string} what @param {...string} keys */
  function row(what, ...keys) {
    const pressed = keys.map((key, index) => [index > 0 && " then ", h("kbd", "", key)]);
    return h("div", "", h("dt", "", what), h("dd", "", pressed));
  }
  const pages = PAGES.map(({ menu }) => menu && row(menu.label, "g", menu.key));
  const others = [
    row("Search, or edit the selector", "/"),
    row("Leave a field", "Esc"),
    row("This list", "?"),
  ];
  ask("Keyboard shortcuts", h("dl", "shortcuts", pages, others));
}

let lastKey = "";

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target instanceof HTMLElement && target.matches(TYPING)) {
    if (key === "Escape") target.blur();
    return;
  }
  const page = lastKey === "g" && PAGES.find(({ menu }) => menu?.key === key);
  const search = key === "/" && document.querySelector("[data-search]");
  lastKey = key;
  if (page) location.hash = address(page.name);
  else if (search instanceof HTMLElement) search.focus();
  else if (key === "?") showShortcuts();
  else return;
  event.preventDefault();
}
