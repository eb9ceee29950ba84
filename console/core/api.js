// Every request that the console makes. The types come from src/http/openapi.json, through `./dev lint console`.

/** @import { components, operations } from "../../build/console-tools/openapi.js" */
/** @typedef {components["schemas"]} Schemas */
/** @typedef {Schemas["Broker"]} Broker */
/** @typedef {Schemas["Topic"]} Topic */
/** @typedef {Schemas["Subscription"]} Subscription */
/** @typedef {Schemas["Consumer"]} Consumer */
/** @typedef {Schemas["Message"]} Message */
/** @typedef {Schemas["Value"]} Value */
/** @typedef {Schemas["Clause"]} Clause */
/** @typedef {Schemas["Evaluation"]} Evaluation */
/** @typedef {Schemas["Explanation"]} Explanation */
/** @typedef {Schemas["DryRun"]} DryRun */
/** @typedef {Schemas["SelectorError"]} SelectorError */
/** @typedef {Record<string, string | number | boolean | undefined>} Query */
/**
 * @template {Exclude<keyof operations, "getMetrics">} Name
 * @typedef {Promise<operations[Name]["responses"][200]["content"]["application/json"]>} Answer
 */

/** The broker answered, and said no. */
export class Refusal extends Error {}

/** No answer came. */
export class Unreachable extends Error {}

const PATIENCE_MS = 30_000;

/** Leaves out what is unset, empty or false. @param {Query} query */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value || value === 0 ? [[name, `${value}`]] : [],
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : "";
}

/** @param {string} path @param {string} [body] Makes it a POST. @param {AbortSignal} [signal] */
async function request(path, body, signal) {
  let response;
  let text;
  try {
    response = await fetch(`api/v1/${path}`, {
      signal: AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(signal ? [signal] : [])]),
      ...(body && { method: "POST", body, headers: { "Content-Type": "application/json" } }),
    });
    text = await response.text();
  } catch (cause) {
    throw new Unreachable("The broker does not answer.", { cause });
  }
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new Unreachable(`Something other than the broker answered, with status ${response.status}.`);
  }
  const answer = JSON.parse(text);
  if (!response.ok) throw new Refusal(answer.reason);
  return answer;
}

/** @param {string} path */
function getter(path) {
  return (/** @type {Query} */ query, /** @type {AbortSignal=} */ signal) =>
    request(path + queryString(query), undefined, signal);
}

/** @param {string} path */
function poster(path) {
  return (/** @type {object} */ fields, /** @type {AbortSignal=} */ signal) =>
    request(path, JSON.stringify(fields), signal);
}

/**
 * @template {Exclude<keyof operations, "getMetrics">} Name
 * @typedef {(query: Query, signal?: AbortSignal) => Answer<Name>} Get
 */
/**
 * @template {"checkSelector" | "evaluateSelector" | "dryRun" | "moveDeadLettersBack" | "publish"} Name
 * @typedef {operations[Name]["requestBody"]["content"]["application/json"]} Fields
 */
/**
 * @template {"checkSelector" | "evaluateSelector" | "dryRun" | "moveDeadLettersBack"} Name
 * @typedef {(fields: Fields<Name>, signal?: AbortSignal) => Answer<Name>} Post
 */

/** @type {Get<"getBroker">} */
export const getBroker = getter("stats");
/** @type {Get<"listTopics">} */
export const listTopics = getter("topics");
/** @type {Get<"getTopic">} */
export const getTopic = getter("topic");
/** @type {Get<"listSubscriptions">} */
export const listSubscriptions = getter("subscriptions");
/** @type {Get<"getSubscription">} */
export const getSubscription = getter("subscription");
/** @type {Get<"listConsumers">} */
export const listConsumers = getter("consumers");
/** @type {Get<"browse">} */
export const browse = getter("messages");
/** @type {Get<"getMessage">} */
export const getMessage = getter("message");
/** @type {Get<"explain">} */
export const explain = getter("explain");
/** @type {Post<"checkSelector">} */
export const checkSelector = poster("selector/check");
/** @type {Post<"evaluateSelector">} */
export const evaluateSelector = poster("selector/evaluate");
/** @type {Post<"dryRun">} */
export const dryRun = poster("selector/dry-run");
/** @type {Post<"moveDeadLettersBack">} */
export const moveDeadLettersBack = poster("dead-letters/move-back");

/**
 * @param {Fields<"publish">} fields
 * @param {Map<string, string>} properties Each value as JSON text: a JavaScript number would round a long
 *   integer, and turn the real 2.0 into an integer.
 * @returns {Answer<"publish">}
 */
export function publish(fields, properties) {
  const members = [...properties].map(([name, literal]) => `${JSON.stringify(name)}:${literal}`);
  return request("messages", `${JSON.stringify(fields).slice(0, -1)},"properties":{${members.join(",")}}}`);
}
