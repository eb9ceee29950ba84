import * as api from "../core/api.js";
import { bytes, count, counted, duration } from "../core/format.js";
import { survey } from "../core/history.js";
import { address } from "../core/route.js";
import { card, figure, heading, link, tiles, titled } from "../parts/blocks.js";
import { charts, RATE_IN, RATE_OUT } from "../parts/chart.js";
import { TOPICS, UNMATCHED } from "../parts/layouts.js";
import { live } from "../parts/live.js";
import { table } from "../parts/table.js";
import { noTopics } from "../parts/topic_choice.js";

/** @import { View } from "../core/route.js" */
/** @import { Layout } from "../parts/table.js" */

/** @type {Layout<api.Broker["dispatchers"][number]>} */
const PLUGINS = {
  label: "Plugins",
  key: (row) => row.section,
  columns: [
    { title: "Plugin", kind: "lead", cell: (row) => titled(row.factory, row.section) },
    { title: "Accepted", kind: "number", cell: (row) => figure(row.accepted) },
    { title: "Left", kind: "number wide", cell: (row) => figure(row.left) },
    { title: "Rejected", kind: "number", cell: (row) => figure(row.rejected) },
    { title: "Put off", kind: "number wide", cell: (row) => figure(row.later) },
    { title: "Time", kind: "number wide", cell: (row) => duration(row.timeNs / 1e6) },
  ],
};

/** @param {View} view */
export function overviewPage(view) {
  const whole = live(view, async () => {
    const { broker, subscriptions, backlog, unmatched, mostUnmatched, samples } = await survey();
    return [
      tiles(
        { label: "Subscriptions", value: count(subscriptions), note: counted(broker.consumers, "consumer") },
        {
          label: "Published",
          value: count(broker.msgInCounter),
          note: `in ${duration(broker.uptimeMs)} of uptime`,
        },
        { label: "Backlog", value: count(backlog), note: "unacknowledged" },
        {
          label: "Unmatched",
          value: count(unmatched),
          note: "nobody selects them",
          isAlarming: unmatched > 0,
        },
        { label: "On disk", value: bytes(broker.diskBytes), note: `${bytes(broker.diskFreeBytes)} free` },
      ),
      charts(samples, [RATE_IN, RATE_OUT]),
      unmatched > 0 &&
        card(
          "Unmatched messages",
          table(UNMATCHED, mostUnmatched),
          link(address("unmatched"), "All unmatched"),
        ),
      broker.dispatchers.length > 0 && card("Plugins", table(PLUGINS, broker.dispatchers)),
    ];
  });
  const busiest = live(view, async (signal) => {
    const { items, total = 0 } = await api.listTopics({ sort: "msgRateIn", limit: 5 }, signal);
    if (total === 0) return card("Topics", noTopics());
    return card(
      "Busiest topics",
      table(TOPICS, items),
      link(address("topics"), `All topics (${count(total)})`),
    );
  });
  return [heading("Overview", { about: "What the broker is doing now." }), whole.node, busiest.node];
}
