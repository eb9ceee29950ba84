// The pages that list all topics, subscriptions and consumers, and the lists themselves for other pages.
import * as api from "../core/api.js";
import { h } from "../core/dom.js";
import { address } from "../core/route.js";
import { emptyState, heading, link, topicLink } from "../parts/blocks.js";
import { checkboxOf, searchBox } from "../parts/controls.js";
import { consumerLayout, subscriptionLayout, TOPICS, UNMATCHED } from "../parts/layouts.js";
import { pagedTable } from "../parts/table.js";
import { noTopics } from "../parts/topic_choice.js";

/** @import { View } from "../core/route.js" */

/** @param {View} view @param {...string} names */
function filters(view, ...names) {
  return Object.fromEntries(names.map((name) => [name, view.get(name)]));
}

/**
 * @param {View} view @param {{ node: Node, restart: () => void }} list
 * @param {{ search: string, title?: string, offersUnmatched?: boolean }} options
 */
function searchable(view, { node, restart }, { search, title, offersUnmatched }) {
  const tools = [
    title && h("h2", "", title),
    searchBox(view, search, restart),
    offersUnmatched && checkboxOf(view, "unmatched", "Only with unmatched", restart),
  ];
  return h("section", { class: "card", "aria-label": title }, h("div", "toolbar", tools), node);
}

function nothingUnmatched() {
  return emptyState("done", "Nothing is unmatched", "Every waiting message has a consumer that selects it.");
}

/** Those of the view's topic, if it has one. @param {View} view @param {string} [title] */
export function subscriptionList(view, title) {
  const list = pagedTable(view, subscriptionLayout(!view.get("topic")), {
    load: (paging, signal) =>
      api.listSubscriptions({ ...paging, ...filters(view, "topic", "search", "unmatched") }, signal),
    empty: () =>
      view.get("unmatched")
        ? nothingUnmatched()
        : emptyState(
            "subscription",
            "No subscriptions yet",
            "One is made when a consumer first attaches, or when a message is sent to a JMS queue.",
          ),
  });
  return searchable(view, list, { search: "Search names and selectors", title, offersUnmatched: true });
}

/** Those of the view's subscription, if it has one. @param {View} view @param {string} [title] */
export function consumerList(view, title) {
  const list = pagedTable(view, consumerLayout(!view.get("subscription")), {
    load: (paging, signal) =>
      api.listConsumers({ ...paging, ...filters(view, "topic", "subscription", "search") }, signal),
    empty: () =>
      emptyState(
        "consumer",
        "No consumers are attached",
        "Each one shows here, with its selector, while it is connected.",
      ),
  });
  return searchable(view, list, { search: "Search names and selectors", title });
}

/** @param {View} view */
export function topicsPage(view) {
  const list = pagedTable(view, TOPICS, {
    load: (paging, signal) => api.listTopics({ ...paging, ...filters(view, "search", "unmatched") }, signal),
    empty: () => (view.get("unmatched") ? nothingUnmatched() : noTopics()),
  });
  return [
    heading("Topics", { about: "Pulsar topics and JMS destinations, with their traffic and backlog." }),
    searchable(view, list, { search: "Search topics", offersUnmatched: true }),
  ];
}

/** @param {View} view */
export function subscriptionsPage(view) {
  const about = "Each keeps the messages of a topic that its consumers have yet to acknowledge.";
  return [heading("Subscriptions", { about }), subscriptionList(view)];
}

/** @param {View} view */
export function consumersPage(view) {
  return [
    heading("Consumers", { about: "Who is attached, and what each has asked for." }),
    consumerList(view),
  ];
}

/** @param {View} view */
export function unmatchedPage(view) {
  const topic = view.get("topic");
  const list = pagedTable(view, UNMATCHED, {
    sort: "msgUnmatched",
    load: (paging, signal) =>
      api.listSubscriptions({ ...paging, ...filters(view, "topic", "search"), unmatched: true }, signal),
    empty: nothingUnmatched,
  });
  return [
    heading("Unmatched messages", {
      trail: topic ? [link(address("topics"), "Topics"), topicLink(topic)] : undefined,
      about: "No attached consumer selects these. They wait until one does, or until they expire.",
    }),
    searchable(view, list, { search: "Search names and selectors" }),
  ];
}
