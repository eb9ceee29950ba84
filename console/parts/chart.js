// Lines over the last minutes. Two series differ in their dashes as well as in colour.
import { h, patch, svg } from "../core/dom.js";
import { compact, count, duration, rate } from "../core/format.js";

/** @import { Sample } from "../core/history.js" */
/** @typedef {{ of: Exclude<keyof Sample, "atMs">, label: string, look: string }} Series */

const MINUTE_MS = 60_000;
const GAP_MS = 25_000; // Nobody was looking, so no line is drawn.

/** @type {Series} */
export const RATE_IN = { of: "rateIn", label: "In", look: "first" };
/** @type {Series} */
export const RATE_OUT = { of: "rateOut", label: "Out", look: "second dashed" };
/** @type {Series} */
export const BACKLOG = { of: "backlog", label: "Backlog", look: "first" };
/** @type {Series} */
const UNMATCHED = { of: "unmatched", label: "Unmatched", look: "alarm dashed" };

/** Where the pointer is, from 0 to 1 across. @type {{ title: string, at: number } | undefined} */
let pointer;

/** A round number, whose half is whole. @param {number} highest */
function ceilingOver(highest) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  return unit * ([2, 4, 6, 8, 10].find((step) => step * unit >= highest * 1.05) ?? 12);
}

/** On a plot of 100 by 100, with the latest sample at the right. @param {Sample[]} samples @param {Series[]} series
 * @param {number} stepMs The time across is a multiple of it. */
function scaleOf(samples, series, stepMs) {
  const end = samples.at(-1)?.atMs ?? 0;
  const spanMs = Math.max(1, Math.ceil((end - (samples[0]?.atMs ?? 0)) / stepMs)) * stepMs;
  const top = ceilingOver(Math.max(...samples.flatMap((sample) => series.map(({ of }) => sample[of]))));
  return {
    end,
    spanMs,
    top,
    x: (/** @type {Sample} */ sample) => Number((100 - ((end - sample.atMs) / spanMs) * 100).toFixed(2)),
    y: (/** @type {number} */ value) => Number((100 - (value / top) * 100).toFixed(2)),
  };
}

/** @param {Sample[]} samples @param {Series} series @param {ReturnType<typeof scaleOf>} scale @param {Sample} [marked] */
function line(samples, { of, look }, { x, y }, marked = samples.at(-1)) {
  let stroke = "";
  let area = "";
  samples.forEach((sample, index) => {
    const point = `${x(sample)} ${y(sample[of])}`;
    const isFirst = sample.atMs - (samples[index - 1]?.atMs ?? -Infinity) > GAP_MS;
    const isLast = (samples[index + 1]?.atMs ?? Infinity) - sample.atMs > GAP_MS;
    stroke += `${isFirst ? "M" : "L"}${point}`;
    area += `${isFirst ? `M${x(sample)} 100` : ""}L${point}${isLast ? "V100z" : ""}`;
  });
  return svg(
    "g",
    `series ${look}`,
    svg("path", { class: "area", d: area }),
    svg("path", { class: "stroke", d: stroke }),
    marked && svg("path", { class: "dot", d: `M${x(marked)} ${y(marked[of])}h0` }),
  );
}

/** @param {string} title @param {Sample[]} samples @param {Series[]} series @param {(value: number) => string} write */
function chart(title, samples, series, write) {
  const scale = scaleOf(samples, series, MINUTE_MS);

  function content() {
    const at = pointer?.title === title ? pointer.at * 100 : 100;
    const shown = samples.reduce((a, b) => (Math.abs(scale.x(a) - at) < Math.abs(scale.x(b) - at) ? a : b));
    const legend = series.map(({ of, label, look }) =>
      h("span", "", h("i", `series ${look}`), `${label} `, h("b", "", write(shown[of]))),
    );
    const label = `${title}, over the last ${duration(scale.spanMs)}`;
    return [
      h("div", "card-head", h("h2", "", title), h("div", "legend", legend)),
      h(
        "div",
        "plot",
        h(
          "div",
          { class: "y-axis", "aria-hidden": "true" },
          [scale.top, scale.top / 2, 0].map((value) => h("span", "", compact(value))),
        ),
        svg(
          "svg",
          { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label },
          svg("path", {
            class: "grid",
            d: `M0 0H100M0 50H100M0 100H100${at < 100 ? `M${scale.x(shown)} 0V100` : ""}`,
          }),
          series.map((each) => line(samples, each, scale, shown)),
        ),
        h(
          "div",
          { class: "x-axis", "aria-hidden": "true" },
          h("span", "", `${scale.spanMs / MINUTE_MS} min ago`),
          h("span", "", shown.atMs < scale.end ? `${duration(scale.end - shown.atMs)} ago` : "now"),
        ),
      ),
    ];
  }

  /** @param {PointerEvent & { currentTarget: Element }} event */
  function follow({ currentTarget, clientX, type }) {
    const box = currentTarget.querySelector(".plot svg")?.getBoundingClientRect();
    pointer = box && type === "pointermove" ? { title, at: (clientX - box.left) / box.width } : undefined;
    patch(currentTarget, content());
  }
  return h(
    "section",
    { class: "card", "aria-label": title, onpointermove: follow, onpointerleave: follow },
    content(),
  );
}

/** @param {Sample[]} samples @param {Series[]} rates */
export function charts(samples, rates) {
  return h(
    "div",
    { class: "pair", "data-key": "charts" },
    chart("Messages a second", samples, rates, rate),
    chart("Messages waiting", samples, [BACKLOG, UNMATCHED], count),
  );
}

/** @param {Sample[]} samples @param {Series} series */
export function sparkline(samples, series) {
  return svg(
    "svg",
    { class: "sparkline", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg("path", { class: "grid", d: "M0 100H100" }),
    line(samples, series, scaleOf(samples, [series], 1)),
  );
}
