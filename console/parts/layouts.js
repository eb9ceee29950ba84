// The columns of topics, subscriptions and consumers, which several pages show.
import { h } from "../core/dom.js";
import { bytes, count, counted, duration, rate, shortTopic } from "../core/format.js";
import { recordSubscription, recordTopic } from "../core/history.js";
import { address } from "../core/route.js";
import { badge, figure, linkButton, subscriptionLink, titled, topicLink } from "./blocks.js";
import { BACKLOG, RATE_IN, sparkline } from "./chart.js";
import { icon } from "./icons.js";
import { selectorText } from "./syntax.js";

/** @import { Consumer, Query, Subscription, Topic } from "../core/api.js" */
/** @import { Column, Layout } from "./table.js" */

const KINDS = { queue: "JMS queue", "jms-topic": "JMS topic subscriber", reader: "Reader" };

/** @param {number} unmatched @param {string} page @param {Query} query */
function unmatchedLink(unmatched, page, query) {
  if (unmatched === 0) return figure(0);
  const attributes = {
    class: "badge warn",
    href: address(page, query),
    "aria-label": `${count(unmatched)} unmatched`,
  };
  return h("a", attributes, icon("warning"), count(unmatched));
}

/** @param {Topic} topic */
export function topicTraits(topic) {
  const traits = [
    topic.isDeadLetterQueue ? "Dead-letter queue" : topic.hasQueue && "JMS queue",
    topic.isTemporary ? "Temporary" : !topic.isPersistent && "Not persistent",
    topic.partitions > 0 && counted(topic.partitions, "partition"),
  ];
  return traits.filter(Boolean).join(" · ");
}

/** @param {Subscription} subscription */
export function subscriptionKind({ kind, type }) {
  return kind === "pulsar" ? (type === "None" ? "Pulsar" : type) : KINDS[kind];
}

/** @type {Layout<Topic>} */
export const TOPICS = {
  label: "Topics",
  key: (row) => row.name,
  columns: [
    {
      title: "Topic",
      kind: "lead",
      sort: "name",
      cell: (row) => titled(topicLink(row.name), topicTraits(row)),
    },
    { title: "Rate in", kind: "fit wider", cell: (row) => sparkline(recordTopic(row), RATE_IN) },
    { title: "In", kind: "number wide", sort: "msgRateIn", cell: (row) => figure(row.msgRateIn, rate) },
    { title: "Out", kind: "number wide", sort: "msgRateOut", cell: (row) => figure(row.msgRateOut, rate) },
    { title: "Subscriptions", kind: "number wide", cell: (row) => figure(row.subscriptions) },
    { title: "Consumers", kind: "number wider", cell: (row) => figure(row.consumers) },
    {
      title: "Stored",
      kind: "number wider",
      sort: "storageSize",
      cell: (row) => figure(row.storageSize, bytes),
    },
    { title: "Backlog", kind: "number", sort: "msgBacklog", cell: (row) => figure(row.msgBacklog) },
    {
      title: "Unmatched",
      kind: "number",
      sort: "msgUnmatched",
      cell: (row) => unmatchedLink(row.msgUnmatched, "unmatched", { topic: row.name }),
    },
  ],
};

/** @param {Subscription} row */
function subscriptionKey(row) {
  return `${row.topic}\n${row.name}`;
}

/** @param {boolean} namesTopic @returns {Column<Subscription>} */
function subscriptionColumn(namesTopic) {
  return {
    title: "Subscription",
    kind: "lead",
    sort: "name",
    cell: (row) =>
      titled(subscriptionLink(row.topic, row.name), [
        namesTopic && `${shortTopic(row.topic)} · `,
        subscriptionKind(row),
      ]),
  };
}

/** @type {Column<Subscription>} */
const UNMATCHED_COLUMN = {
  title: "Unmatched",
  kind: "number",
  sort: "msgUnmatched",
  cell: (row) =>
    unmatchedLink(row.msgUnmatched, "messages", {
      topic: row.topic,
      subscription: row.name,
      unmatched: true,
    }),
};

/** @param {(string | undefined)[]} selectors */
function selectorsCell(...selectors) {
  const shown = selectors.flatMap((text) => (text ? [h("div", "", selectorText(text))] : []));
  return shown.length > 0 ? shown : h("span", "muted", "None");
}

/** @param {boolean} namesTopic @returns {Layout<Subscription>} */
export function subscriptionLayout(namesTopic) {
  return {
    label: "Subscriptions",
    key: subscriptionKey,
    columns: [
      subscriptionColumn(namesTopic),
      { title: "Selector", kind: "wide", cell: (row) => selectorsCell(row.assignedSelector, row.selector) },
      { title: "Consumers", kind: "number wider", cell: (row) => figure(row.consumers) },
      { title: "Out", kind: "number wide", sort: "msgRateOut", cell: (row) => figure(row.msgRateOut, rate) },
      {
        title: "Backlog trend",
        kind: "fit wider",
        cell: (row) => sparkline(recordSubscription(row), BACKLOG),
      },
      { title: "Backlog", kind: "number", sort: "msgBacklog", cell: (row) => figure(row.msgBacklog) },
      UNMATCHED_COLUMN,
    ],
  };
}

/** @param {Subscription} subscription */
export function causeOfUnmatched({ consumers }) {
  return consumers === 0 ? "No consumer is attached" : "No attached consumer selects them";
}

/** @type {Layout<Subscription>} */
export const UNMATCHED = {
  label: "Subscriptions with unmatched messages",
  key: subscriptionKey,
  columns: [
    subscriptionColumn(true),
    {
      title: "Cause",
      kind: "wide",
      cell: (row) => [
        causeOfUnmatched(row),
        row.missingProperties.length > 0 &&
          h("div", "below", "No message has carried ", h("code", "", row.missingProperties.join(", "))),
        row.typeMisses > 0 && h("div", "below", `${counted(row.typeMisses, "value")} had the wrong type`),
      ],
    },
    { title: "Oldest", kind: "number wide", cell: (row) => duration(row.oldestUnmatchedAgeMs) },
    UNMATCHED_COLUMN,
    {
      title: "Explanation",
      kind: "fit untitled",
      cell: (row) =>
        linkButton(
          address("message", { topic: row.topic, subscription: row.name }),
          "Why?",
          undefined,
          "small",
        ),
    },
  ],
};

/** @param {Consumer} consumer */
function credit({ availablePermits, blockedConsumerOnUnackedMsgs }) {
  if (blockedConsumerOnUnackedMsgs) return badge("Blocked", "warn");
  return availablePermits > 0 ? count(availablePermits) : badge("None");
}

/** @param {boolean} namesSubscription @returns {Layout<Consumer>} */
export function consumerLayout(namesSubscription) {
  /** @type {Column<Consumer>} */
  const subscription = {
    title: "Subscription",
    kind: "lead wide",
    cell: (row) =>
      titled(subscriptionLink(row.topic, row.subscription), [
        shortTopic(row.topic),
        row.partition !== undefined && ` · partition ${row.partition}`,
      ]),
  };
  return {
    label: "Consumers",
    key: (row) => `${row.id}`,
    columns: [
      {
        title: "Consumer",
        kind: "lead",
        sort: "name",
        cell: (row) =>
          titled(
            row.consumerName || `#${row.id}`,
            `${row.protocol === "amqp" ? "AMQP" : "Pulsar"} · ${row.address}`,
          ),
      },
      ...(namesSubscription ? [subscription] : []),
      {
        title: "Selector",
        cell: (row) => [
          selectorsCell(row.selector),
          row.selectorUnindexed && h("div", "below", "Not indexed"),
        ],
      },
      { title: "Credit", kind: "number wider", cell: credit },
      {
        title: "In flight",
        kind: "number wide",
        sort: "unackedMessages",
        cell: (row) => figure(row.unackedMessages),
      },
      { title: "Delivered", kind: "number wider", cell: (row) => figure(row.msgOutCounter) },
      { title: "Out", kind: "number wide", sort: "msgRateOut", cell: (row) => figure(row.msgRateOut, rate) },
    ],
  };
}
