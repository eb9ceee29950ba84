// The message browser. It does not refresh by itself, so that rows stay where they are while they are read.
import * as api from "../core/api.js";
import { h } from "../core/dom.js";
import { address } from "../core/route.js";
import { emptyState, heading, linkButton } from "../parts/blocks.js";
import { button, checkboxOf, choiceOf, field, subscriptionField, topicField } from "../parts/controls.js";
import { selectorEditor, unfinishedSelector } from "../parts/editor.js";
import { icon } from "../parts/icons.js";
import { messageColumns, messageLayout, PREVIEW_BYTES } from "../parts/messages.js";
import { pagedTable } from "../parts/table.js";
import { topicChoice } from "../parts/topic_choice.js";

/** @import { View } from "../core/route.js" */

/** @param {View} view */
function nothingThere(view) {
  if (view.get("selector").trim())
    return emptyState("selector", "No message matches", "Try a wider selector.");
  if (view.get("subscription")) {
    return view.get("unmatched")
      ? emptyState("done", "Nothing is unmatched", "Every waiting message has a consumer that selects it.")
      : emptyState("done", "The backlog is empty", "This subscription has nothing left to acknowledge.");
  }
  const publish = linkButton(
    address("publish", { topic: view.get("topic") }),
    "Publish a test message",
    "publish",
  );
  return emptyState("message", "No messages", "This topic has none stored.", publish);
}

/** @param {View} view */
export function messagesPage(view) {
  const editor = selectorEditor(view, { changed });
  const subscription = subscriptionField(view, "In the backlog of", "Any stored message", changed);
  const onlyUnmatched = checkboxOf(view, "unmatched", "Only unmatched", changed);
  const { id, properties, body, why } = messageColumns(() => ({ subscription: view.get("subscription") }));

  const list = pagedTable(view, messageLayout("Messages", [id, properties, body, why]), {
    isStill: true,
    async load(paging, signal) {
      if (!view.get("topic") || editor.isWrong()) return { items: [] };
      const filters = {
        topic: view.get("topic"),
        subscription: view.get("subscription"),
        unmatched: view.get("subscription") && view.get("unmatched"),
        selector: view.get("selector").trim(),
        order: view.get("order") || "newest",
      };
      return api.browse({ ...paging, ...filters, bodyBytes: PREVIEW_BYTES }, signal);
    },
    empty(signal) {
      if (!view.get("topic")) return topicChoice(view, "Its stored messages show here.", signal);
      return editor.isWrong() ? unfinishedSelector() : nothingThere(view);
    },
  });

  function changed() {
    onlyUnmatched.hidden = !view.get("subscription");
    list.restart();
  }

  function topicChanged() {
    subscription.set("");
    changed();
  }

  onlyUnmatched.hidden = !view.get("subscription");
  const order = choiceOf(view, "order", { newest: "Newest first", oldest: "Oldest first" }, changed);
  return [
    heading("Messages", {
      about: "Browsing takes nothing from any consumer.",
      actions: button([icon("refresh"), "Refresh"], changed),
    }),
    h(
      "div",
      "card fields",
      topicField(view, topicChanged),
      subscription.node,
      field("Order", order),
      onlyUnmatched,
      editor.node,
    ),
    h("div", "card", list.node),
  ];
}
