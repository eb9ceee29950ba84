// Fields, buttons and dialogs. They are the browser's own, so they work by keyboard as users expect.
import * as api from "../core/api.js";
import { h, patch, uniqueId } from "../core/dom.js";
import { debounced } from "../core/poll.js";
import { icon } from "./icons.js";

/** @import { Attributes, Child } from "../core/dom.js" */
/** @import { View } from "../core/route.js" */

const SUGGESTIONS = 20;
export const LITERAL_TEXT = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** @param {string} label @param {HTMLElement} control @param {Child} [after] */
export function field(label, control, after) {
  control.id ||= uniqueId();
  return h("div", "field", h("label", { for: control.id }, label), control, after);
}

/** One that is unavailable keeps the focus. @param {Child} text @param {(() => void) | false} action */
export function button(text, action, kind = "") {
  const state = action ? { onclick: () => action() } : { "aria-disabled": "true" };
  return h("button", { type: "button", class: `button ${kind}`, ...state }, text);
}

/** @param {Record<string, string>} labels By value. @param {string} chosen @param {Attributes} [attributes] */
export function choice(labels, chosen, attributes = {}) {
  return h(
    "select",
    attributes,
    Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** A choice that is kept in the address. The first is the default.
 * @param {View} view @param {string} name @param {Record<string, string>} labels @param {() => void} changed */
export function choiceOf(view, name, labels, changed) {
  const select = choice(labels, view.get(name));
  select.onchange = () => {
    view.set({ [name]: select.selectedIndex > 0 && select.value });
    changed();
  };
  return select;
}

/** @param {View} view @param {string} name @param {string} label @param {() => void} changed */
export function checkboxOf(view, name, label, changed) {
  const box = h("input", { type: "checkbox", checked: view.get(name) !== "" });
  box.onchange = () => {
    view.set({ [name]: box.checked });
    changed();
  };
  return h("label", "check", box, label);
}

/** @param {View} view @param {string} label @param {() => void} changed */
export function searchBox(view, label, changed) {
  const input = h("input", {
    type: "search",
    value: view.get("search"),
    placeholder: label,
    "aria-label": label,
    "data-search": true,
    ...LITERAL_TEXT,
  });
  input.oninput = debounced(() => {
    view.set({ search: input.value.trim() });
    changed();
  });
  return h("div", "search", icon("search"), input, h("kbd", { "aria-hidden": "true" }, "/"));
}

/**
 * A name, with suggestions that the broker finds as it is typed: there may be too many to list.
 * @param {View} view @param {string} name Of the parameter. @param {Attributes} attributes
 * @param {(search: string) => Promise<string[]>} suggest @param {() => void} changed
 */
function picker(view, name, attributes, suggest, changed) {
  const options = h("datalist", { id: uniqueId() });
  const input = h("input", { value: view.get(name), list: options.id, ...LITERAL_TEXT, ...attributes });

  function commit() {
    if (input.value === view.get(name)) return;
    view.set({ [name]: input.value });
    changed();
  }

  async function offer() {
    const search = input.value;
    const names = await suggest(search).catch(() => /** @type {string[]} */ ([])); // The page itself tells of a failure.
    if (search !== input.value) return;
    patch(
      options,
      names.map((value) => h("option", { value })),
    );
    if (search === "" || names.includes(search)) commit();
  }

  input.onfocus = offer;
  input.oninput = debounced(offer);
  input.onchange = commit;
  return { input, options };
}

/** @param {View} view @param {() => void} changed @param {Attributes} [attributes] */
export function topicField(view, changed, attributes = {}) {
  /** @param {string} search */
  async function suggest(search) {
    const { items } = await api.listTopics({ search, sort: "name", limit: SUGGESTIONS }, view.signal);
    return items.map((topic) => topic.shortName);
  }
  const { input, options } = picker(
    view,
    "topic",
    { placeholder: "Type a name", ...attributes },
    suggest,
    changed,
  );
  return field("Topic", input, options);
}

/** @param {View} view @param {string} label @param {string} placeholder @param {() => void} changed */
export function subscriptionField(view, label, placeholder, changed) {
  /** @param {string} search */
  async function suggest(search) {
    const topic = view.get("topic");
    if (!topic) return [];
    const { items } = await api.listSubscriptions(
      { topic, search, sort: "name", limit: SUGGESTIONS },
      view.signal,
    );
    return items.map((subscription) => subscription.name);
  }
  const { input, options } = picker(view, "subscription", { placeholder }, suggest, changed);
  return {
    node: field(label, input, options),
    /** @param {string} subscription */
    set(subscription) {
      input.value = subscription;
      view.set({ subscription });
    },
  };
}

/**
 * A modal dialog. It resolves to whether the user chose `action`.
 * @param {string} title @param {Child} content @param {string} [action] @returns {Promise<boolean>}
 */
export function ask(title, content, action) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", "", title), content);
  const dismiss = button(action ? "Cancel" : "Close", () => dialog.close());
  dialog.append(h("div", "row", dismiss, action && button(action, () => dialog.close("yes"), "primary")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
