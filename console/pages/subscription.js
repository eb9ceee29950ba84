import * as api from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, duration } from "../core/format.js";
import { recordSubscription } from "../core/history.js";
import { address } from "../core/route.js";
import {
  card,
  facts,
  heading,
  link,
  linkButton,
  missingPropertiesNotice,
  notice,
  tiles,
  topicLink,
} from "../parts/blocks.js";
import { charts, RATE_OUT } from "../parts/chart.js";
import { causeOfUnmatched, subscriptionKind } from "../parts/layouts.js";
import { live } from "../parts/live.js";
import { selectorText } from "../parts/syntax.js";
import { consumerList } from "./lists.js";

/** @import { View } from "../core/route.js" */

const LONGEST_SELECTOR_SHOWN = 4000;

/** @param {api.Subscription} seen */
function notices(seen) {
  const names = { topic: seen.topic, subscription: seen.name };
  return [
    seen.msgUnmatched > 0 &&
      notice(
        "warn",
        counted(seen.msgUnmatched, "unmatched message"),
        `${causeOfUnmatched(seen)}. The oldest has waited ${duration(seen.oldestUnmatchedAgeMs)}.`,
        h(
          "div",
          "row",
          linkButton(address("messages", { ...names, unmatched: true }), "See them"),
          linkButton(address("message", names), "Why?", undefined, "primary"),
        ),
      ),
    missingPropertiesNotice(seen.missingProperties),
  ];
}

/** @param {api.Subscription} seen */
function setUp(seen) {
  const shown = (/** @type {string=} */ text) => text && selectorText(text, LONGEST_SELECTOR_SHOWN);
  const selector = seen.assignedSelector ?? seen.selector;
  const change = address("selector", { topic: seen.topic, subscription: seen.name, selector });
  return card(
    "Set-up",
    facts({
      Kind: `${subscriptionKind(seen)}, ${seen.isDurable ? "durable" : "not durable"}`,
      "Assigned selector": shown(seen.assignedSelector),
      "Selector from a consumer": shown(seen.selector),
      Selector: !selector && "None of its own",
      Index: selector && (seen.selectorUnindexed ? "Not indexed: evaluated on most messages" : "Indexed"),
      "Active consumer": seen.activeConsumerName,
      Plugin: seen.dispatcher?.factory,
      "Selectors evaluated": count(seen.selectorsEvaluated),
      "Time spent on it": duration(seen.timeNs / 1e6),
    }),
    link(change, selector ? "Try a change" : "Try a selector"),
  );
}

/** @param {api.Subscription} seen */
function outcomes(seen) {
  return card(
    "Other outcomes",
    facts({
      Redelivered: count(seen.msgRedeliverCounter),
      Expired: count(seen.totalMsgExpired),
      "Dead letters": count(seen.msgDeadLettered),
      "Missed on a wrong type": count(seen.typeMisses),
      Dropped: seen.msgDropped > 0 && count(seen.msgDropped),
      Unreadable: seen.msgUnreadable > 0 && count(seen.msgUnreadable),
      "Yet to be examined": seen.msgUnexamined > 0 && count(seen.msgUnexamined),
      "Keys waiting": seen.keysWaiting > 0 && count(seen.keysWaiting),
    }),
  );
}

/** @param {View} view */
export function subscriptionPage(view) {
  const names = { topic: view.get("topic"), subscription: view.get("subscription") };
  const summary = live(view, async (signal) => {
    const seen = await api.getSubscription(names, signal);
    return [
      notices(seen),
      tiles(
        { label: "Delivered", value: count(seen.msgOutCounter), note: counted(seen.consumers, "consumer") },
        { label: "Backlog", value: count(seen.msgBacklog), note: "unacknowledged" },
        { label: "In flight", value: count(seen.unackedMessages), note: "held by consumers" },
        { label: "Delayed", value: count(seen.msgDelayed), note: "not yet due" },
        {
          label: "Unmatched",
          value: count(seen.msgUnmatched),
          note: "nobody selects them",
          isAlarming: seen.msgUnmatched > 0,
        },
      ),
      charts(recordSubscription(seen), [RATE_OUT]),
      h("div", { class: "pair", "data-key": "facts" }, setUp(seen), outcomes(seen)),
    ];
  });
  return [
    heading(names.subscription || "Subscription", {
      trail: [link(address("topics"), "Topics"), topicLink(names.topic)],
      actions: linkButton(address("messages", names), "Browse the backlog", "message"),
    }),
    summary.node,
    consumerList(view, "Consumers"),
  ];
}
