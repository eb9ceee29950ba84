// Every page, by its name in the address. Those with a `menu` are in the sidebar, in this order.
import { deadLettersPage } from "./dead_letters.js";
import { consumersPage, subscriptionsPage, topicsPage, unmatchedPage } from "./lists.js";
import { messagePage } from "./message.js";
import { messagesPage } from "./messages.js";
import { overviewPage } from "./overview.js";
import { publishPage } from "./publish.js";
import { selectorPage } from "./selector.js";
import { subscriptionPage } from "./subscription.js";
import { topicPage } from "./topic.js";

/**
 * @typedef {object} Page
 * @property {string} name
 * @property {(view: import("../core/route.js").View) => Node[]} draw
 * @property {{ label: string, icon: import("../parts/icons.js").IconName, key: string, group?: string }} [menu]
 * @property {string} [under] The page of the menu that it belongs to.
 */

/** @type {Page[]} */
export const PAGES = [
  { name: "", draw: overviewPage, menu: { label: "Overview", icon: "overview", key: "o" } },
  { name: "topics", draw: topicsPage, menu: { label: "Topics", icon: "topic", key: "t" } },
  {
    name: "subscriptions",
    draw: subscriptionsPage,
    menu: { label: "Subscriptions", icon: "subscription", key: "s" },
  },
  { name: "consumers", draw: consumersPage, menu: { label: "Consumers", icon: "consumer", key: "c" } },
  {
    name: "unmatched",
    draw: unmatchedPage,
    menu: { label: "Unmatched", icon: "warning", key: "u", group: "Undelivered" },
  },
  { name: "dead-letters", draw: deadLettersPage, menu: { label: "Dead letters", icon: "back", key: "d" } },
  {
    name: "messages",
    draw: messagesPage,
    menu: { label: "Messages", icon: "message", key: "m", group: "Tools" },
  },
  { name: "selector", draw: selectorPage, menu: { label: "Selector editor", icon: "selector", key: "e" } },
  { name: "publish", draw: publishPage, menu: { label: "Publish", icon: "publish", key: "p" } },
  { name: "topic", draw: topicPage, under: "topics" },
  { name: "subscription", draw: subscriptionPage, under: "subscriptions" },
  { name: "message", draw: messagePage, under: "messages" },
];
