// One message: why it has or has not been delivered, and what it holds. With no `id`, it is the oldest unmatched
// message of the subscription.
import * as api from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { bytes, count, moment, sentence } from "../core/format.js";
import { address } from "../core/route.js";
import {
  card,
  emptyState,
  facts,
  heading,
  link,
  linkButton,
  notice,
  subscriptionLink,
  topicLink,
} from "../parts/blocks.js";
import { clauses, summaryText } from "../parts/clauses.js";
import { subscriptionField } from "../parts/controls.js";
import { selectorEditor } from "../parts/editor.js";
import { explanation } from "../parts/explanation.js";
import { live } from "../parts/live.js";
import { hexDump, indentedJson, TYPE_NAMES, valueText } from "../parts/messages.js";
import { table } from "../parts/table.js";

/** @import { View } from "../core/route.js" */

const AUDIENCES = {
  all: "Every subscription",
  queue: "The JMS queue",
  topic: "JMS topic subscribers",
  subscription: "One subscription",
};

/** @param {api.Message} message */
function propertiesCard({ properties, headers, propertyCount, isReadable }) {
  const rows = [...properties, ...headers];
  const layout = {
    label: "Properties and headers",
    key: (/** @type {api.Value} */ row) => `${rows.indexOf(row)}`,
    columns: [
      { title: "Name", cell: (/** @type {api.Value} */ row) => h("code", "", row.name) },
      { title: "Value", cell: (/** @type {api.Value} */ row) => h("code", "value", valueText(row)) },
      { title: "Type", kind: "fit muted", cell: (/** @type {api.Value} */ row) => TYPE_NAMES[row.type] },
    ],
  };
  return card(
    layout.label,
    isReadable
      ? table(layout, rows)
      : emptyState("warning", "Unreadable", "It is in an encrypted or broken batch."),
    propertyCount > properties.length &&
      h("span", "muted", `${count(properties.length)} of ${count(propertyCount)}`),
  );
}

/** @param {api.Message} message */
function bodyCard({ body }) {
  const size = body.isCut ? `The start of ${bytes(body.size)}` : bytes(body.size);
  const shown = (/** @type {string} */ text, kind = "") =>
    h("pre", { class: `body ${kind}`, tabindex: 0 }, text);
  if (body.encoding === "none") {
    return card(
      "Body",
      h("p", "padded muted", "It is encrypted, is one chunk of a larger body, or cannot be inflated."),
    );
  }
  if (body.size === 0) return card("Body", h("p", "padded muted", "It is empty."));
  if (body.encoding === "base64")
    return card("Body", shown(hexDump(body.data), "hex"), h("span", "muted", `${size}, binary`));
  const json = indentedJson(body.data);
  return card(
    "Body",
    shown(json ?? body.data),
    h("span", "muted", json ? `${size} of JSON, indented` : size),
  );
}

/** @param {api.Message} message */
function contents(message) {
  const { deadLetter, deliverAtMs, expiresMs, partition, topic } = message;
  const origin = facts({
    Stored: moment(message.storedMs),
    Protocol: message.protocol === "amqp" ? "AMQP" : "Pulsar",
    Producer: message.producer,
    "Sent to": AUDIENCES[message.sentTo],
    Key: message.key,
    Partition: partition !== undefined && `${partition}`,
    Due: deliverAtMs !== undefined && moment(deliverAtMs),
    Expires: expiresMs !== undefined && moment(expiresMs),
  });
  return [
    deadLetter &&
      notice(
        "bad",
        [
          "A dead letter from ",
          subscriptionLink(deadLetter.origin, deadLetter.subscription),
          " on ",
          topicLink(deadLetter.origin),
        ],
        sentence(deadLetter.reason),
        linkButton(address("dead-letters", { topic }), "See dead letters"),
      ),
    h("div", "pair", propertiesCard(message), h("div", "stack", bodyCard(message), card("Origin", origin))),
  ];
}

/** @param {View} view @param {() => Promise<string | undefined>} findId */
function explanationCard(view, findId) {
  const topic = view.get("topic");
  const picker = subscriptionField(view, "On subscription", "Type a name", () => part.reload());
  let mayChoose = !view.get("subscription");

  const part = live(view, async (signal) => {
    const id = await findId();
    if (!id)
      return emptyState(
        "done",
        "Nothing is unmatched",
        "Every waiting message has a consumer that selects it.",
      );
    if (mayChoose) {
      const [first] = (await api.listSubscriptions({ topic, sort: "msgUnmatched", limit: 1 }, signal)).items;
      if (!first)
        return emptyState("subscription", "No subscriptions", "Nobody has subscribed to this topic.");
      mayChoose = false;
      if (!view.get("subscription")) picker.set(first.name);
    }
    const subscription = view.get("subscription");
    if (!subscription)
      return emptyState("subscription", "Choose a subscription", "A message has a fate on each.");
    return explanation(await api.explain({ topic, id, subscription }, signal));
  });
  return card("What became of it", part.node, picker.node);
}

/** @param {View} view @param {() => Promise<string | undefined>} findId */
function trialCard(view, findId) {
  const editor = selectorEditor(view, { changed: () => result.reload() });
  const result = live(
    view,
    async (signal) => {
      const [id, selector] = [await findId(), view.get("selector")];
      if (!id || !selector.trim() || editor.isWrong()) return undefined;
      const evaluation = await api.evaluateSelector({ topic: view.get("topic"), id, selector }, signal);
      const verdict = h("b", "", evaluation.truth === "true" ? "It matches. " : "It does not match. ");
      return [h("p", { role: "status" }, verdict, summaryText(evaluation.summary)), clauses(evaluation)];
    },
    { isStill: true },
  );
  return card("Try a selector on this message", h("div", "padded stack", editor.node, result.node));
}

/** @param {View} view */
export function messagePage(view) {
  const topic = view.get("topic");
  const head = heading(`Message ${view.get("id")}`, {
    trail: [
      link(address("topics"), "Topics"),
      topicLink(topic),
      link(address("messages", { topic }), "Messages"),
    ],
  });
  /** @type {Promise<string | undefined> | undefined} */
  let search;

  async function findOldestUnmatched() {
    const query = { topic, subscription: view.get("subscription"), unmatched: true, limit: 1, bodyBytes: 0 };
    const id = (await api.browse(query, view.signal)).items[0]?.id;
    view.set({ id });
    if (id && !message.node.ariaBusy) message.reload(); // There was none when the page was opened.
    patch(head.querySelector("h1") ?? head, `Message ${id ?? ""}`);
    return id;
  }

  async function findId() {
    if (view.get("id")) return view.get("id");
    search ??= findOldestUnmatched().finally(() => {
      search = undefined;
    });
    return search;
  }

  const message = live(
    view,
    async (signal) => {
      const id = await findId();
      return id && contents(await api.getMessage({ topic, id }, signal));
    },
    { isStill: true },
  );
  return [head, explanationCard(view, findId), message.node, trialCard(view, findId)];
}
