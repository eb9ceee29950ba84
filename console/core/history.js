// The last minutes of what this browser tab has seen, for charts. The broker keeps no history.
import { getBroker, listSubscriptions } from "./api.js";

/** @import { Subscription, Topic } from "./api.js" */
/** @typedef {{ atMs: number, rateIn: number, rateOut: number, backlog: number, unmatched: number }} Sample */

const KEPT_MS = 300_000;
const KEPT_HISTORIES = 500;
const SURVEY_FRESH_MS = 1500;

/** The one least lately seen comes first. @type {Map<string, Sample[]>} */
const histories = new Map();

/**
 * @param {string} key
 * @param {{ msgRateIn?: number, msgRateOut: number, msgBacklog?: number, msgUnmatched?: number }} seen
 */
function record(key, { msgRateIn = 0, msgRateOut, msgBacklog = 0, msgUnmatched = 0 }) {
  const atMs = Date.now();
  const samples = (histories.get(key) ?? []).filter((sample) => atMs - sample.atMs <= KEPT_MS);
  samples.push({
    atMs,
    rateIn: msgRateIn,
    rateOut: msgRateOut,
    backlog: msgBacklog,
    unmatched: msgUnmatched,
  });
  histories.delete(key);
  histories.set(key, samples);
  if (histories.size > KEPT_HISTORIES) histories.delete(histories.keys().next().value ?? key);
  return samples;
}

/** @param {Topic} topic */
export function recordTopic(topic) {
  return record(topic.name, topic);
}

/** @param {Subscription} subscription */
export function recordSubscription(subscription) {
  return record(`${subscription.topic}\n${subscription.name}`, subscription);
}

async function takeSurvey() {
  const [broker, worst] = await Promise.all([
    getBroker({}),
    listSubscriptions({ sort: "msgUnmatched", limit: 5 }),
  ]);
  const { msgBacklog = 0, msgUnmatched = 0, total = 0 } = worst;
  return {
    broker,
    subscriptions: total,
    backlog: msgBacklog,
    unmatched: msgUnmatched,
    mostUnmatched: worst.items.filter((subscription) => subscription.msgUnmatched > 0),
    samples: record("", { ...broker, msgBacklog, msgUnmatched }),
  };
}

/** @type {ReturnType<typeof takeSurvey> | undefined} */
let latestSurvey;

/** The whole broker. It walks every subscription, so those who ask at about the same time share one. */
export function survey() {
  latestSurvey ??= takeSurvey().finally(() => {
    setTimeout(() => {
      latestSurvey = undefined;
    }, SURVEY_FRESH_MS);
  });
  return latestSurvey;
}
