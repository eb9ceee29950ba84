import * as api from "../core/api.js";
import { bytes, count, counted, shortTopic } from "../core/format.js";
import { recordTopic } from "../core/history.js";
import { address } from "../core/route.js";
import { heading, link, linkButton, missingPropertiesNotice, notice, tiles } from "../parts/blocks.js";
import { charts, RATE_IN, RATE_OUT } from "../parts/chart.js";
import { topicTraits } from "../parts/layouts.js";
import { live } from "../parts/live.js";
import { subscriptionList } from "./lists.js";

/** @import { View } from "../core/route.js" */

/** @param {api.Topic} seen */
function notices({ name: topic, msgUnmatched, msgBacklog, isDeadLetterQueue, missingProperties }) {
  if (isDeadLetterQueue && msgBacklog > 0) {
    const action = linkButton(address("dead-letters", { topic }), "See dead letters");
    return notice(
      "warn",
      counted(msgBacklog, "dead letter"),
      "They can be moved back to where they came from.",
      action,
    );
  }
  return [
    msgUnmatched > 0 &&
      notice(
        "warn",
        counted(msgUnmatched, "unmatched message"),
        "No attached consumer selects them, so they wait.",
        linkButton(address("unmatched", { topic }), "See where"),
      ),
    missingPropertiesNotice(missingProperties),
  ];
}

/** @param {View} view */
export function topicPage(view) {
  const topic = view.get("topic");
  const subscriptions = subscriptionList(view, "Subscriptions");
  const summary = live(view, async (signal) => {
    const seen = await api.getTopic({ topic }, signal);
    return [
      notices(seen),
      tiles(
        {
          label: "Stored",
          value: count(seen.msgStored),
          note: [bytes(seen.storageSize), topicTraits(seen)].filter(Boolean).join(" · "),
        },
        { label: "Published", value: count(seen.msgInCounter), note: counted(seen.producers, "producer") },
        { label: "Delivered", value: count(seen.msgOutCounter), note: counted(seen.consumers, "consumer") },
        {
          label: "Backlog",
          value: count(seen.msgBacklog),
          note: `in ${counted(seen.subscriptions, "subscription")}`,
        },
        {
          label: "Unmatched",
          value: count(seen.msgUnmatched),
          note: "nobody selects them",
          isAlarming: seen.msgUnmatched > 0,
        },
      ),
      charts(recordTopic(seen), [RATE_IN, RATE_OUT]),
    ];
  });
  return [
    heading(shortTopic(topic) || "Topic", {
      trail: [link(address("topics"), "Topics")],
      actions: [
        linkButton(address("messages", { topic }), "Browse", "message"),
        linkButton(address("selector", { topic }), "Try a selector", "selector"),
        linkButton(address("publish", { topic }), "Publish", "publish"),
      ],
    }),
    summary.node,
    subscriptions,
  ];
}
