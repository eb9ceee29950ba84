import { Refusal, Unreachable } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { poll } from "../core/poll.js";
import { notice } from "./blocks.js";

/** @import { Child } from "../core/dom.js" */
/** @import { View } from "../core/route.js" */

/** Anything but an answer of the broker, or the lack of one, is a fault of ours. @param {unknown} error */
export function failure(error) {
  if (!(error instanceof Refusal || error instanceof Unreachable)) reportError(error);
  const reason = sentence(error instanceof Error ? error.message : `${error}`);
  return h("div", { class: "failure", role: "alert" }, notice("bad", reason));
}

/**
 * A part of a page that is drawn from the broker's answers, and kept up to date. While the broker is away it
 * keeps what it has. `reload` is for when the question has changed.
 * @param {View} view @param {(signal: AbortSignal) => Promise<Child>} draw
 * @param {{ isStill?: boolean }} [options] A still one is drawn only when asked.
 */
export function live(view, draw, { isStill = false } = {}) {
  const node = h("div", "live", h("div", "loading", "Loading…"));
  let isCurrent = false;
  node.ariaBusy = "true";

  const run = poll(view.signal, async (signal) => {
    let content;
    let isAnswered = true;
    try {
      content = await draw(signal);
    } catch (error) {
      isAnswered = !(error instanceof Unreachable);
      if (!isAnswered && isCurrent) return true;
      content = failure(error);
    }
    if (signal.aborted) return false;
    patch(node, content);
    node.ariaBusy = null;
    isCurrent = isAnswered;
    return !isStill || !isAnswered;
  });

  function reload() {
    isCurrent = false;
    node.ariaBusy = "true";
    run();
  }
  return { node, reload };
}
