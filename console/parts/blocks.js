// The small pieces that pages are laid out with.
import { h } from "../core/dom.js";
import { count, shortTopic } from "../core/format.js";
import { address } from "../core/route.js";
import { icon } from "./icons.js";

/** @import { Child } from "../core/dom.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {"plain" | "good" | "warn" | "bad"} Tone */

/** @type {Record<Tone, IconName>} */
const TONE_ICONS = { plain: "info", good: "done", warn: "warning", bad: "warning" };

/** @param {string} title @param {{ about?: Child, trail?: Node[], actions?: Child }} options */
export function heading(title, { about, trail, actions }) {
  return h(
    "header",
    "heading",
    h(
      "div",
      "",
      trail && h("nav", { class: "trail", "aria-label": "You are in" }, trail),
      h("h1", { tabindex: -1 }, title),
      about && h("p", "muted", about),
    ),
    actions && h("div", "row", actions),
  );
}

/** @param {string} title @param {Child} content @param {Child} [aside] */
export function card(title, content, aside) {
  return h(
    "section",
    { class: "card", "aria-label": title, "data-key": title },
    h("div", "card-head", h("h2", "", title), aside),
    content,
  );
}

/** @param {Tone} tone @param {Child} title @param {Child} [text] @param {Child} [action] */
export function notice(tone, title, text, action) {
  return h(
    "div",
    `notice ${tone}`,
    icon(TONE_ICONS[tone]),
    h("div", "notice-text", h("strong", "", title), text && h("p", "", text)),
    action,
  );
}

/** @param {IconName} name @param {string} title @param {Child} text @param {Child} [action] */
export function emptyState(name, title, text, action) {
  return h(
    "div",
    "empty",
    h("span", "empty-icon", icon(name)),
    h("strong", "", title),
    h("p", "", text),
    action,
  );
}

/** @param {string} text @param {Tone} [tone] */
export function badge(text, tone = "plain") {
  return h("span", `badge ${tone}`, tone === "warn" && icon("warning"), text);
}

/** @param {...{ label: string, value: string, note?: Child, isAlarming?: boolean }} figures */
export function tiles(...figures) {
  return h(
    "dl",
    "tiles",
    figures.map(({ label, value, note, isAlarming }) =>
      h(
        "div",
        isAlarming ? "tile warn" : "tile",
        h("dt", "", isAlarming && icon("warning"), label),
        h("dd", "tile-value", value),
        note && h("dd", "tile-note", note),
      ),
    ),
  );
}

/** Leaves out those that have no value. @param {Record<string, Child>} named */
export function facts(named) {
  const rows = Object.entries(named).filter(([, value]) => value);
  return h(
    "dl",
    "facts",
    rows.map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value))),
  );
}

/** @param {string} href @param {Child} text */
export function link(href, text) {
  return h("a", { href }, text);
}

/** @param {string} href @param {string} text @param {IconName} [name] @param {string} [kind] */
export function linkButton(href, text, name, kind = "") {
  return h("a", { href, class: `button ${kind}` }, name && icon(name), text);
}

/** @param {string} topic */
export function topicLink(topic) {
  return link(address("topic", { topic }), shortTopic(topic));
}

/** @param {string} topic @param {string} subscription */
export function subscriptionLink(topic, subscription) {
  return link(address("subscription", { topic, subscription }), subscription);
}

/** A name, with a quieter line below it. @param {Child} name @param {Child} [below] */
export function titled(name, below) {
  return [h("div", "name", name), below && h("div", "below", below)];
}

/** A zero is quiet, so that the rest stand out. @param {number} value */
export function figure(value, write = count) {
  const text = write(value);
  return h("span", text === write(0) ? "muted" : "", text);
}

/** @param {string[]} names */
export function missingPropertiesNotice(names) {
  const listed = names.map((name, index) => [index > 0 && ", ", h("code", "", name)]);
  const text = `Selectors name ${names.length === 1 ? "this property" : "these properties"}. Check the spelling and the letter case.`;
  return names.length > 0 && notice("plain", ["No message has carried ", listed], text);
}
