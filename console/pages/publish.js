import * as api from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { address } from "../core/route.js";
import { heading, linkButton, notice, topicLink } from "../parts/blocks.js";
import { button, choice, field, LITERAL_TEXT, topicField } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { failure } from "../parts/live.js";

/** @import { View } from "../core/route.js" */

const AUDIENCES = { all: "Every subscription", queue: "The JMS queue", topic: "JMS topic subscribers" };
const TYPES = { string: "String", integer: "Integer", real: "Real", boolean: "Boolean" };
const EXPECTED = {
  string: "",
  integer: "Write a whole number that fits 64 bits, such as 1979.",
  real: "Write a number, such as 9.99.",
  boolean: "Write true or false.",
};

/** As JSON text, or undefined if it is not of that type. @param {keyof typeof TYPES} type @param {string} typed */
function literalOf(type, typed) {
  const text = typed.trim().toLowerCase();
  switch (type) {
    case "string":
      return JSON.stringify(typed);
    case "boolean":
      return text === "true" || text === "false" ? text : undefined;
    case "integer":
      return /^[+-]?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)
        ? `${BigInt(text)}`
        : undefined;
    case "real":
      return /^[+-]?[\d.]+(e[+-]?\d+)?$/.test(text) && Number.isFinite(Number(text))
        ? Number(text).toExponential()
        : undefined;
  }
}

function propertyRows() {
  /** @type {Set<{ name: HTMLInputElement, type: HTMLSelectElement, value: HTMLInputElement }>} */
  const rows = new Set();
  const list = h("div", "properties");
  const adder = button([icon("plus"), "Add a property"], () => add().focus(), "small");

  function add() {
    const row = {
      name: h("input", { placeholder: "Name", "aria-label": "Property name", ...LITERAL_TEXT }),
      type: choice(TYPES, "string", { "aria-label": "Property type" }),
      value: h("input", { placeholder: "Value", "aria-label": "Property value", ...LITERAL_TEXT }),
    };
    const remover = button(icon("cross"), remove, "quiet");
    remover.ariaLabel = "Remove this property";
    const node = h("div", "property", row.name, row.type, row.value, remover);

    function remove() {
      rows.delete(row);
      node.remove();
      adder.focus();
    }
    rows.add(row);
    list.append(node);
    return row.name;
  }

  /** Also marks the fields that are wrong, for the browser to point at. */
  function read() {
    /** @type {Map<string, string>} */
    const literals = new Map();
    for (const row of rows) {
      const name = row.name.value.trim();
      const type = /** @type {keyof typeof TYPES} */ (row.type.value);
      const literal = literalOf(type, row.value.value);
      const lacksName = !name && row.value.value !== "";
      row.name.setCustomValidity(
        lacksName ? "Give it a name." : literals.has(name) ? "This name is used twice." : "",
      );
      row.value.setCustomValidity(name && !literal ? EXPECTED[type] : "");
      if (name && literal) literals.set(name, literal);
    }
    return literals;
  }

  add();
  return { node: h("fieldset", "field whole", h("legend", "", "Properties"), list, adder), read };
}

/** @param {View} view */
export function publishPage(view) {
  const audience = choice(AUDIENCES, "all");
  const key = h("input", { placeholder: "None", ...LITERAL_TEXT });
  const delay = h("input", { type: "number", min: 0, step: "any", placeholder: "0" });
  const body = h("textarea", { rows: 6, ...LITERAL_TEXT });
  const properties = propertyRows();
  const outcome = h("div", { class: "live", role: "status" });
  const form = h(
    "form",
    { class: "card fields", novalidate: true, onsubmit: submit },
    topicField(view, () => patch(outcome), { required: true, name: "topic" }),
    field("Send to", audience),
    field("Key", key),
    field("Delay in seconds", delay),
    properties.node,
    h("div", "whole", field("Body", body)),
    h(
      "div",
      "whole row",
      h("button", { type: "submit", class: "button primary" }, icon("publish"), "Publish"),
    ),
  );

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const literals = properties.read();
    if (form.ariaBusy || !form.reportValidity()) return;
    form.ariaBusy = "true";
    const fields = {
      topic: `${new FormData(form).get("topic")}`.trim(),
      sendTo: /** @type {keyof typeof AUDIENCES} */ (audience.value),
      key: key.value || undefined,
      delayMs: Math.round(Number(delay.value) * 1000),
      body: body.value,
    };
    try {
      const { id, topic } = await api.publish(fields, literals);
      const follow = linkButton(address("message", { topic, id }), "See what became of it");
      patch(outcome, notice("good", [`Published message ${id} to `, topicLink(topic)], undefined, follow));
    } catch (error) {
      patch(outcome, failure(error));
    }
    form.ariaBusy = null;
    outcome.scrollIntoView({ block: "nearest" });
  }

  const about = "It is a real message: consumers that select it will get it. A new topic is made if need be.";
  return [heading("Publish a test message", { about }), form, outcome];
}
