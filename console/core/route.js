// Where the user is: `#/PAGE?PARAMETERS`, so that every view can be bookmarked, shared and gone back to.
import { queryString } from "./api.js";
import { shortTopic } from "./format.js";

/** @import { Query } from "./api.js" */

/** @param {string} page @param {Query} [query] */
export function address(page, query = {}) {
  const topic = typeof query.topic === "string" ? shortTopic(query.topic) : undefined;
  return `#/${page}${queryString({ ...query, topic })}`;
}

/** One visit to a page. Its signal is aborted when the user leaves. */
export class View {
  #visit = new AbortController();
  #parameters;
  signal = this.#visit.signal;

  /** @param {string} hash */
  constructor(hash) {
    const [, page, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
    this.page = page ?? "";
    this.#parameters = /** @type {Query} */ (Object.fromEntries(new URLSearchParams(query)));
  }

  /** Empty if it is not given. @param {string} name */
  get(name) {
    return `${this.#parameters[name] || ""}`;
  }

  /** Keeps a change of filter in the address, without a step in the history. @param {Query} changes */
  set(changes) {
    if (this.signal.aborted) return;
    Object.assign(this.#parameters, changes);
    history.replaceState(null, "", address(this.page, this.#parameters));
  }

  leave() {
    this.#visit.abort();
  }
}
