// The dead-letter queues, or with `topic`, the letters in one.
import * as api from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { bytes, count, counted, rate, sentence, shortTopic } from "../core/format.js";
import { address } from "../core/route.js";
import { emptyState, figure, heading, link, notice, subscriptionLink, titled } from "../parts/blocks.js";
import { ask, button, searchBox } from "../parts/controls.js";
import { selectorEditor, unfinishedSelector } from "../parts/editor.js";
import { icon } from "../parts/icons.js";
import { failure } from "../parts/live.js";
import { messageColumns, messageLayout, PREVIEW_BYTES } from "../parts/messages.js";
import { pagedTable } from "../parts/table.js";

/** @import { View } from "../core/route.js" */
/** @import { Column, Layout } from "../parts/table.js" */

const QUEUE = "jms-queue";

/** @type {Layout<api.Topic>} */
const QUEUES = {
  label: "Dead-letter queues",
  key: (row) => row.name,
  columns: [
    {
      title: "Queue",
      kind: "lead",
      sort: "name",
      cell: (row) => titled(link(address("dead-letters", { topic: row.name }), row.shortName)),
    },
    { title: "Arriving", kind: "number wide", sort: "msgRateIn", cell: (row) => figure(row.msgRateIn, rate) },
    { title: "Consumers", kind: "number wide", cell: (row) => figure(row.consumers) },
    {
      title: "Stored",
      kind: "number wide",
      sort: "storageSize",
      cell: (row) => figure(row.storageSize, bytes),
    },
    { title: "Waiting", kind: "number", sort: "msgBacklog", cell: (row) => figure(row.msgBacklog) },
  ],
};

/** @type {Column<api.Message>} */
const ORIGIN = {
  title: "From, and why",
  cell: ({ deadLetter }) =>
    deadLetter
      ? titled(
          [
            subscriptionLink(deadLetter.origin, deadLetter.subscription),
            ` on ${shortTopic(deadLetter.origin)}`,
          ],
          sentence(deadLetter.reason),
        )
      : h("span", "muted", "Sent here directly"),
};

/** @param {View} view */
function queuesPage(view) {
  const list = pagedTable(view, QUEUES, {
    sort: "msgBacklog",
    load: (paging, signal) =>
      api.listTopics({ ...paging, deadLetters: true, search: view.get("search") }, signal),
    empty: () =>
      emptyState(
        "done",
        "No dead letters",
        "A JMS message lands here when it is rejected, or fails too often.",
      ),
  });
  return [
    heading("Dead letters", {
      about: "Messages that could not be delivered. Open a queue to move them back.",
    }),
    h("div", "card", h("div", "toolbar", searchBox(view, "Search queues", list.restart)), list.node),
  ];
}

/** @param {Awaited<ReturnType<typeof api.moveDeadLettersBack>>} result */
function report({ moved, skipped, problems, isComplete }) {
  const reasons = problems.map(({ id, reason }) => h("span", "line", `${id}: ${sentence(reason)}`));
  const title = `Moved ${counted(moved, "message")} back${skipped > 0 ? `; ${count(skipped)} stayed` : ""}`;
  if (isComplete && skipped === 0) return notice("good", title);
  return notice("warn", title, [reasons, !isComplete && "More are waiting."]);
}

/** @param {View} view */
function lettersPage(view) {
  const topic = view.get("topic");
  /** @type {Set<string>} */
  const chosen = new Set();
  let isMoving = false;
  const actions = h("div", "toolbar");
  const outcome = h("div", { class: "live", role: "status" });
  const editor = selectorEditor(view, { label: "Only those that match", changed: restart });
  const selector = () => view.get("selector").trim() || undefined;

  /** @type {Column<api.Message>} */
  const tick = {
    title: "Choose",
    kind: "fit untitled",
    cell: ({ id }) =>
      h("input", {
        type: "checkbox",
        "aria-label": `Choose ${id}`,
        checked: chosen.has(id),
        onchange() {
          if (!chosen.delete(id)) chosen.add(id);
          drawActions();
        },
      }),
  };
  const { id, body } = messageColumns(() => ({ subscription: QUEUE }));
  const list = pagedTable(view, messageLayout("Dead letters", [tick, id, ORIGIN, body]), {
    isStill: true,
    load: async (paging, signal) =>
      editor.isWrong()
        ? { items: [] }
        : api.browse(
            { ...paging, topic, subscription: QUEUE, selector: selector(), bodyBytes: PREVIEW_BYTES },
            signal,
          ),
    empty: () =>
      editor.isWrong()
        ? unfinishedSelector()
        : emptyState(
            "done",
            "No dead letters",
            selector() ? "None matches the selector." : "This queue is empty.",
          ),
  });

  function restart() {
    chosen.clear();
    drawActions();
    list.restart();
  }

  /** @param {() => Promise<Node | undefined>} move */
  async function whileMoving(move) {
    isMoving = true;
    drawActions();
    patch(outcome, await move().catch(failure));
    isMoving = false;
    restart();
  }

  async function moveChosen() {
    return report(await api.moveDeadLettersBack({ topic, ids: [...chosen] }));
  }

  // It stops at the number that there were, because a consumer may send them straight back here.
  async function moveAll() {
    const fields = { topic, selector: selector() };
    const { msgBacklog } = await api.getSubscription({ topic, subscription: QUEUE });
    const which = fields.selector
      ? ["Those that match ", h("code", "", fields.selector)]
      : `All ${count(msgBacklog)}`;
    const question = h(
      "p",
      "",
      which,
      " will go back to the subscriptions that they came from, and be delivered again.",
    );
    if (!(await ask("Move dead letters back?", question, "Move back"))) return undefined;
    for (let moved = 0; ; ) {
      patch(outcome, notice("plain", `Moving… ${count(moved)} so far`));
      const step = await api.moveDeadLettersBack(fields);
      moved += step.moved;
      if (step.isComplete || step.moved === 0 || moved >= msgBacklog) return report({ ...step, moved });
    }
  }

  function drawActions() {
    const mayMove = !isMoving && !editor.isWrong();
    patch(
      actions,
      h(
        "span",
        "muted grow",
        chosen.size > 0 ? `${count(chosen.size)} chosen` : "Choose some, or move them all.",
      ),
      button("Move chosen back", mayMove && chosen.size > 0 && (() => whileMoving(moveChosen))),
      button(
        [icon("back"), selector() ? "Move all matches back" : "Move all back"],
        mayMove && (() => whileMoving(moveAll)),
        "primary",
      ),
    );
  }

  drawActions();
  return [
    heading(shortTopic(topic), {
      trail: [link(address("dead-letters"), "Dead letters")],
      actions: button([icon("refresh"), "Refresh"], restart),
    }),
    outcome,
    h("div", "card fields", editor.node),
    h("div", "card", actions, list.node),
  ];
}

/** @param {View} view */
export function deadLettersPage(view) {
  return view.get("topic") ? lettersPage(view) : queuesPage(view);
}
