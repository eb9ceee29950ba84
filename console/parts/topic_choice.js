import * as api from "../core/api.js";
import { h } from "../core/dom.js";
import { address } from "../core/route.js";
import { emptyState, linkButton } from "./blocks.js";

/** @import { View } from "../core/route.js" */

export function noTopics() {
  return emptyState(
    "topic",
    "No topics yet",
    "A topic is made when a Pulsar or JMS client first uses it, or when you publish to it from here.",
    linkButton(address("publish"), "Publish a test message", "publish", "primary"),
  );
}

/** For a page that needs a topic and has none. @param {View} view @param {string} why @param {AbortSignal} signal */
export async function topicChoice(view, why, signal) {
  const { items } = await api.listTopics({ sort: "storageSize", limit: 6 }, signal);
  if (items.length === 0) return noTopics();
  const choices = items.map(({ name, shortName }) =>
    linkButton(address(view.page, { topic: name, selector: view.get("selector") }), shortName),
  );
  return emptyState("topic", "Choose a topic", why, h("div", "row", choices));
}
