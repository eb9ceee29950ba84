// Tables, and lists that the broker filters, sorts and cuts into pages: the browser never holds more than one.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { emptyState } from "./blocks.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";
import { live } from "./live.js";

/** @import { Query } from "../core/api.js" */
/** @import { Child } from "../core/dom.js" */
/** @import { View } from "../core/route.js" */
/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} cell
 * @property {string} [kind] Classes: `number`, `fit` (as narrow as can be), `untitled`, and `wide` or `wider`
 *   (only on a screen that is so).
 * @property {string} [sort] The broker's name for this order.
 */
/**
 * @template Row
 * @typedef {{ label: string, columns: Column<Row>[], key: (row: Row) => string }} Layout
 */

const PAGE_SIZE = 25;

/**
 * @template Row
 * @param {Layout<Row>} layout @param {Row[]} rows @param {{ by: string, change: (by: string) => void }} [order]
 */
export function table({ label, columns, key }, rows, order) {
  /** @param {Column<Row>} column */
  function head({ title, kind, sort }) {
    if (!order || !sort) return h("th", { scope: "col", class: kind }, h("span", "", title));
    const direction = sort === "name" ? "ascending" : "descending";
    const isChosen = order.by === sort;
    return h(
      "th",
      { scope: "col", class: kind, "aria-sort": isChosen && direction },
      h(
        "button",
        { type: "button", onclick: () => order.change(isChosen ? "" : sort) },
        title,
        isChosen && icon(sort === "name" ? "up" : "down"),
      ),
    );
  }
  const body = rows.map((row) =>
    h(
      "tr",
      { "data-key": key(row) },
      columns.map((column) => h("td", column.kind ?? "", column.cell(row))),
    ),
  );
  return h(
    "div",
    "table",
    h("table", { "aria-label": label }, h("thead", "", h("tr", "", columns.map(head))), h("tbody", "", body)),
  );
}

/**
 * `restart` goes back to the first page, for when a filter has changed.
 * @template Row
 * @param {View} view @param {Layout<Row>} layout
 * @param {object} source
 * @param {(paging: Query, signal: AbortSignal) => Promise<{ items: Row[], next?: string, total?: number }>} source.load
 * @param {(signal: AbortSignal) => Child | Promise<Child>} source.empty
 * @param {string} [source.sort] The order until the user chooses one.
 * @param {boolean} [source.isStill]
 */
export function pagedTable(view, layout, { load, empty, sort = "", isStill }) {
  /** The pages that led here. @type {{ next: string, rows: number }[]} */
  let passed = [];
  /** Only the first page tells it. @type {number | undefined} */
  let total;
  const orders = layout.columns.map((column) => column.sort);

  /** @param {typeof passed} pages */
  function turnTo(pages) {
    passed = pages;
    part.reload();
  }

  /** @param {number} rows @param {string | undefined} next */
  function pager(rows, next) {
    const here = passed;
    const before = here.reduce((sum, page) => sum + page.rows, 0);
    const of = total === undefined ? "" : ` of ${count(Math.max(total, before + rows))}`;
    return h(
      "div",
      "pager",
      h(
        "span",
        { class: "muted", role: "status" },
        rows > 0 && `${count(before + 1)}–${count(before + rows)}${of}`,
      ),
      (next || here.length > 0) && [
        button("Previous", here.length > 0 && (() => turnTo(here.slice(0, -1)))),
        button("Next", next ? () => turnTo([...here, { next, rows }]) : false),
      ],
    );
  }

  /** @param {string} by */
  function change(by) {
    view.set({ sort: by });
    turnTo([]);
  }

  /** @param {AbortSignal} signal */
  async function draw(signal) {
    const by = orders.includes(view.get("sort")) ? view.get("sort") : sort;
    const page = await load({ limit: PAGE_SIZE, after: passed.at(-1)?.next, sort: by }, signal);
    if (passed.length === 0) total = page.total;
    if (page.items.length > 0)
      return [table(layout, page.items, { by, change }), pager(page.items.length, page.next)];
    if (page.next) {
      return [emptyState("search", "Nothing so far", "Choose Next to search further."), pager(0, page.next)];
    }
    if (passed.length > 0)
      return [emptyState("done", "No more", "That was the last page."), pager(0, undefined)];
    const search = view.get("search");
    return search ? emptyState("search", "Nothing found", `Nothing here holds “${search}”.`) : empty(signal);
  }

  const part = live(view, draw, { isStill });
  return { node: part.node, restart: () => turnTo([]) };
}
