import { svg } from "../core/dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

// Strokes on a grid of 16 by 16.
const PATHS = {
  overview: "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
  topic: "M8 2l6 3-6 3-6-3zM2 8.2l6 3 6-3M2 11.2l6 3 6-3",
  subscription: "M2 9l1.8-6h8.4L14 9v4H2zM2 9h3.5l1 1.8h3l1-1.8H14",
  consumer: "M8 2.2a2.7 2.7 0 1 0 0 5.4a2.7 2.7 0 0 0 0-5.4M2.8 14c0-5.2 10.4-5.2 10.4 0",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.6v.01",
  message: "M2 3.5h12v9H2zM2.3 4L8 8.8 13.7 4",
  selector: "M2 3h12L9.5 8.5V13l-3 1V8.5z",
  publish: "M14 2L2 6.8l4.8 2.4L9.2 14zM6.8 9.2L14 2",
  back: "M5.5 2.5l-3 3 3 3M2.5 5.5h7a4 4 0 0 1 0 8H6",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.4 10.4L14 14",
  tick: "M3 8.5l3.3 3.3L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  question: "M5.2 5.5c0-3.8 5.6-3.8 5.6 0 0 2.2-2.8 2-2.8 4.5M8 13.3v.01",
  info: `${RING}M8 7.5V11M8 5v.01`,
  done: `${RING}M5.3 8.2l2 2 3.5-4`,
  theme: `${RING}v12.5M8 5h5M8 8h6M8 11h5`,
  keyboard: "M1.5 4h13v8.5h-13zM4.5 6.8v.01M8 6.8v.01M11.5 6.8v.01M5 9.8h6",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  plus: "M8 3v10M3 8h10",
  up: "M8 13V3M4.5 6.5L8 3l3.5 3.5",
  down: "M8 3v10M4.5 9.5L8 13l3.5-3.5",
  refresh: "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2v3.5H10",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
}
