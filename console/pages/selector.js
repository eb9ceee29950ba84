// The selector editor, with a dry run of each valid text over the stored messages.
import * as api from "../core/api.js";
import { h, svg } from "../core/dom.js";
import { count, counted } from "../core/format.js";
import { address } from "../core/route.js";
import { card, heading, link, notice, tiles } from "../parts/blocks.js";
import { choiceOf, field, subscriptionField, topicField } from "../parts/controls.js";
import { selectorEditor, unfinishedSelector } from "../parts/editor.js";
import { live } from "../parts/live.js";
import { messageColumns, messageLayout } from "../parts/messages.js";
import { selectorText } from "../parts/syntax.js";
import { table } from "../parts/table.js";
import { topicChoice } from "../parts/topic_choice.js";

/** @import { View } from "../core/route.js" */

const SCOPES = { stored: "All stored messages", backlog: "Its backlog", unmatched: "Its unmatched messages" };
const COUNTING_MS = 2000;

/** @param {api.DryRun} run */
function tally({ matched, examined, total, isComplete, typeMisses, unreadable }) {
  const share = examined > 0 ? matched / examined : 0;
  const percent = share.toLocaleString("en", { style: "percent", maximumSignificantDigits: 3 });
  return h(
    "div",
    "card padded stack",
    h(
      "div",
      "tally",
      h(
        "p",
        { role: "status" },
        h("b", "", count(matched)),
        ` of ${counted(examined, "message")} ${matched === 1 ? "matches" : "match"}`,
      ),
      h("span", "muted", percent),
    ),
    svg(
      "svg",
      { class: "meter", "aria-hidden": "true" },
      svg("rect", { width: `${share * 100}%`, height: "100%" }),
    ),
    !isComplete &&
      notice("plain", `Only ${count(examined)} of ${count(total)} were examined in the time allowed`),
    typeMisses > 0 &&
      notice(
        "warn",
        `${counted(typeMisses, "message")} missed on a value of the wrong type`,
        "A string never equals a number. Check the quotes.",
      ),
    unreadable > 0 &&
      notice(
        "warn",
        `${counted(unreadable, "message")} could not be read`,
        "Selectors cannot see into an encrypted batch.",
      ),
  );
}

/** @param {View} view @param {api.DryRun} run */
function results(view, run) {
  const selector = view.get("selector");
  const { id, properties, body } = messageColumns(() => ({
    subscription: view.get("subscription"),
    selector,
  }));
  /** @param {string} title @param {api.Message[]} messages @param {Node} [aside] */
  const samples = (title, messages, aside) =>
    messages.length > 0 && card(title, table(messageLayout(title, [id, properties, body]), messages), aside);

  const { change } = run;
  const browse = link(address("messages", { topic: view.get("topic"), selector }), "Browse all matches");
  if (!change) return [tally(run), samples("The oldest matches", run.samples, browse)];
  return [
    tally(run),
    h(
      "p",
      "muted",
      ...(change.currentSelector
        ? ["Compared with ", selectorText(change.currentSelector)]
        : ["Compared with no selector"]),
      `, which matches ${count(change.matched)}:`,
    ),
    tiles(
      { label: "Kept", value: count(change.kept), note: "match both" },
      { label: "Gained", value: count(change.gained), note: "match only the new one" },
      {
        label: "Lost",
        value: count(change.lost),
        note: "match only the present one",
        isAlarming: change.lost > 0,
      },
    ),
    samples("It would gain", change.gainedSamples),
    samples("It would lose", change.lostSamples),
    samples("The oldest matches", run.samples, browse),
  ];
}

/** @param {View} view */
export function selectorPage(view) {
  const editor = selectorEditor(view, { isTall: true, changed });
  const compared = subscriptionField(view, "Compare with subscription", "None", changed);
  const scopes = choiceOf(view, "scope", SCOPES, changed);

  /** @param {AbortSignal} signal */
  async function draw(signal) {
    const [topic, selector] = [view.get("topic"), view.get("selector")];
    const subscription = view.get("subscription") || undefined;
    const scope = subscription ? /** @type {keyof typeof SCOPES} */ (scopes.value) : undefined;
    scopes.disabled = !subscription;
    if (!topic)
      return h("div", "card", await topicChoice(view, "Its matches are counted as you type.", signal));
    if (editor.isWrong()) return h("div", "card", unfinishedSelector());
    return results(
      view,
      await api.dryRun({ topic, selector, subscription, scope, timeoutMs: COUNTING_MS }, signal),
    );
  }
  const result = live(view, draw, { isStill: true });

  function changed() {
    if (!view.get("subscription")) scopes.selectedIndex = 0;
    result.reload();
  }

  function topicChanged() {
    compared.set("");
    changed();
  }

  return [
    heading("Selector editor", {
      about: "Try a selector on the messages that a topic has stored. Nothing is changed.",
    }),
    h(
      "div",
      "card fields",
      topicField(view, topicChanged),
      compared.node,
      field("Count among", scopes),
      editor.node,
    ),
    result.node,
  ];
}
