// A selector as it met one message. A clause's value shows as a colour, a sign and a word.
import { h } from "../core/dom.js";
import { counted, cut } from "../core/format.js";
import { badge } from "./blocks.js";
import { icon } from "./icons.js";
import { TYPE_NAMES, valueText } from "./messages.js";
import { coloured } from "./syntax.js";

/** @import { Clause, Evaluation, Value } from "../core/api.js" */
/** @import { Child } from "../core/dom.js" */

const SIGNS = /** @type {const} */ ({ true: "tick", false: "cross", unknown: "question" });
const GROUPS = { and: "All of these", or: "Any of these", not: "Not this" };
const LONGEST_PIECE = 300;

/** @param {Clause["truth"]} truth */
export function truthBadge(truth) {
  return h("span", `truth ${truth}`, icon(SIGNS[truth]), truth);
}

/** The broker puts the clauses that it speaks of in backticks. @param {string} summary @returns {Child} */
export function summaryText(summary) {
  return summary
    .split(/`([^`]+)`(?= is |, under )/)
    .map((part, index) => (index % 2 ? h("code", "", part) : part));
}

/** @param {Clause} clause @returns {Clause[]} */
function testsIn(clause) {
  return clause.kind === "test" ? [clause] : (clause.operands ?? []).flatMap(testsIn);
}

/** The text as it was written, with each test marked. @param {Evaluation} evaluation */
function markedText({ text, clause }) {
  const points = [...text];
  /** @param {number} start @param {number} [end] */
  const piece = (start, end) => cut(points.slice(start, end).join(""), LONGEST_PIECE);
  let at = 0;
  const marked = testsIn(clause).map(({ start, end, truth }) => {
    const between = coloured(piece(at, start));
    at = end;
    const sign = h("span", { role: "img", "aria-label": `${truth}:` }, icon(SIGNS[truth]));
    return [between, h("span", { class: `clause ${truth}`, title: truth }, sign, piece(start, end))];
  });
  return h("code", "marked", marked, coloured(piece(at)));
}

/** @param {Value} value */
function seen(value) {
  const name = h("code", "", value.name);
  if (value.type !== "absent") {
    return h("span", "", name, " is ", h("b", "", valueText(value)), ` (${TYPE_NAMES[value.type]})`);
  }
  const nearest = value.nearest && [", but the message has ", h("code", "", value.nearest)];
  return h("span", "", name, " is ", h("b", "", "absent"), nearest);
}

/** @param {Clause} clause @param {boolean} marksCauses @returns {Node} */
function branch(clause, marksCauses) {
  const { kind, truth, operands = [], operandsOmitted = 0 } = clause;
  if (kind !== "test") {
    return h(
      "li",
      "",
      h("div", "step", truthBadge(truth), h("span", "muted", GROUPS[kind])),
      h(
        "ul",
        "",
        operands.map((operand) => branch(operand, marksCauses)),
        operandsOmitted > 0 && h("li", "step muted", `and ${counted(operandsOmitted, "more clause")}`),
      ),
    );
  }
  return h(
    "li",
    "step",
    truthBadge(truth),
    h("code", "test", clause.text),
    h("span", "seen", clause.values?.map(seen)),
    clause.isWrongType && badge("wrong type", "warn"),
    marksCauses && clause.isDecisive && badge("decisive", "bad"),
  );
}

/** @param {Evaluation} evaluation */
export function clauses(evaluation) {
  const { clause, truth } = evaluation;
  return h(
    "div",
    "evaluation",
    markedText(evaluation),
    h(
      "ul",
      { class: "steps", "aria-label": "Clauses" },
      branch(clause, truth !== "true" && clause.kind !== "test"),
    ),
  );
}
