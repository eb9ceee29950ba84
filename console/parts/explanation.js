// What has become of a message on a subscription, and why.
import { h } from "../core/dom.js";
import { counted, moment } from "../core/format.js";
import { badge, notice } from "./blocks.js";
import { clauses, summaryText, truthBadge } from "./clauses.js";

/** @import { Evaluation, Explanation } from "../core/api.js" */
/** @import { Child } from "../core/dom.js" */
/** @import { Tone } from "./blocks.js" */

/** @type {Record<Explanation["state"], [string, Tone]>} */
const STATES = {
  in_flight: ["In flight", "good"],
  acknowledged: ["Acknowledged", "good"],
  expired: ["Expired", "warn"],
  dead_lettered: ["Moved to the dead-letter queue", "bad"],
  rejected_by_plugin: ["Rejected by a plugin", "warn"],
  superseded: ["Superseded", "plain"],
  before_start: ["Before the subscription's start", "plain"],
  not_addressed: ["Not addressed to it", "plain"],
  not_selected: ["Not selected", "warn"],
  unreadable: ["Unreadable", "warn"],
  delayed: ["Delayed", "plain"],
  resting: ["Waiting to be redelivered", "plain"],
  in_transaction: ["In an open transaction", "plain"],
  dying: ["On its way to the dead-letter queue", "bad"],
  no_consumer: ["No consumer", "warn"],
  standby: ["On standby", "plain"],
  refused: ["Refused", "warn"],
  left_by_plugin: ["Left by a plugin", "warn"],
  key_unassigned: ["No consumer has its key", "warn"],
  taken_by_another: ["Taken by another consumer", "plain"],
  key_held: ["Its key is held", "plain"],
  behind: ["Behind an earlier message", "plain"],
  paused_by_plugin: ["Put off by a plugin", "plain"],
  unacked_limit: ["Too many unacknowledged", "warn"],
  no_credit: ["No credit", "warn"],
  not_reading: ["The consumer is not reading", "warn"],
  queued: ["Waiting for its turn", "good"],
};

const UNFOLDED_CONSUMERS = 3;

/** @param {string} key @param {Child} title @param {Child} content @param {boolean} open */
function fold(key, title, content, open) {
  return h("details", { class: "fold", "data-key": key, open }, h("summary", "", title), content);
}

/** @param {Evaluation} evaluation */
function ofSubscription(evaluation) {
  const name =
    evaluation.level === "assigned" ? "The subscription's assigned selector" : "The subscription's selector";
  return fold(name, [h("b", "", name), truthBadge(evaluation.truth)], clauses(evaluation), true);
}

/** @param {Explanation["consumers"][number]} consumer @param {number} index */
function ofConsumer({ id, consumerName, state, summary, selector }, index) {
  const title = [
    h("span", "muted", "Consumer"),
    h("b", "", consumerName || `#${id}`),
    badge(...STATES[state]),
  ];
  const content = [
    !(selector && state === "not_selected") && h("p", "", summaryText(summary)),
    selector ? clauses(selector) : h("p", "muted", "It has no selector of its own."),
  ];
  return fold(`${id}`, title, content, index < UNFOLDED_CONSUMERS);
}

/** @param {Explanation} explained */
export function explanation({ state, summary, dueMs, redeliveries, selectors, consumers, consumerCount }) {
  const [title, tone] = STATES[state];
  const unlisted = consumers.length > 0 ? consumerCount - consumers.length : 0;
  const words = [
    summaryText(summary),
    dueMs !== undefined && ` It is due at ${moment(dueMs)}.`,
    redeliveries > 0 && ` It has been redelivered ${counted(redeliveries, "time")}.`,
  ];
  return h(
    "div",
    "explanation",
    h("div", { role: "status" }, notice(tone, title, words)),
    selectors.map(ofSubscription),
    consumers.map(ofConsumer),
    unlisted > 0 &&
      h(
        "p",
        "muted",
        `${counted(unlisted, "more consumer")} not shown: these are the nearest to getting it.`,
      ),
  );
}
