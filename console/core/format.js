// Numbers, times and names as the console writes them.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DEFAULT_NAMESPACE = "persistent://public/default/";

/** @param {number} value */
export function count(value) {
  return WHOLE.format(value);
}

/** @param {number} value */
export function compact(value) {
  return COMPACT.format(value);
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} perSecond */
export function rate(perSecond) {
  return `${perSecond < 10 ? Number(perSecond.toFixed(1)) : count(perSecond)}/s`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  const scaled = size / 1024 ** power;
  return `${power > 0 && scaled < 100 ? scaled.toFixed(1) : count(scaled)} ${units[power]}`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 1) return `${Number(ms.toFixed(ms < 10 ? 2 : 0))} ms`;
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)} min`;
  return seconds < 172_800
    ? `${Math.floor(seconds / 3600)} h`
    : `${count(Math.floor(seconds / 86_400))} days`;
}

/** In the browser's time zone. A message may name a time that no date can hold. @param {number} ms */
export function moment(ms) {
  const local = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return Number.isNaN(local.getTime()) ? `${ms} ms` : local.toISOString().slice(0, -5).replace("T", " ");
}

/** @param {string} name */
export function shortTopic(name) {
  return name.startsWith(DEFAULT_NAMESPACE) ? name.slice(DEFAULT_NAMESPACE.length) : name;
}

/** @param {string} text @param {number} most */
export function cut(text, most) {
  return text.length > most ? `${text.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** The broker's reasons begin in lower case and have no full stop. @param {string} reason */
export function sentence(reason) {
  return reason.charAt(0).toUpperCase() + reason.slice(1) + (/[.?]$/.test(reason) ? "" : ".");
}
