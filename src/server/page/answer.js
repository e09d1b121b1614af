/** Renders an answer: its text, citations, patch and warnings. No text is parsed as HTML. */
import { parseMarkdown } from "../../markdown.js";
import { excerptFigures } from "./excerpts.js";
import {
  citation,
  count,
  diffFigure,
  element,
  linkTo,
  markerOf,
  meaningOf,
  note,
  numbered,
  placeOf,
  problem,
  proposal,
  verdictOf,
  warning,
  wrappable,
} from "./views.js";

/** With more references than this, the list starts closed. */
const MAX_OPEN_REFERENCES = 5;
/** A closed list still shows the failed citations, and this many unchecked ones with their code. */
const MAX_UNCHECKED_ROWS = 8;
/** The server's warning for an answer with no citation. It is shown directly under the answer. */
const UNCITED = "This answer cites no code.";
const FAILURES = ["unsupported", "unread", "missing"];

const TAGS = {
  paragraph: "p",
  quote: "blockquote",
  item: "li",
  rule: "hr",
  strong: "strong",
  emphasis: "em",
  strike: "s",
};

export function markdown(text, references) {
  return parseMarkdown(text, references).map(render);
}

function render(node) {
  const { type, children, text, reference, url, path } = node;
  switch (type) {
    case "text":
      return text;
    case "citation":
      return citation(reference, text, node.isLast);
    case "code":
      if (isCitation(node)) return inner(node);
      return element(
        "code",
        {},
        children.map((one) => one.reference ? literal(one) : wrappable(one.text)),
      );
    case "fence":
      return [
        node.label.some(({ reference }) => reference) && element("p", {}, node.label.map(render)),
        element("pre", { tabIndex: 0 }, element("code", {}, children.map(literal))),
      ];
    case "link":
      if (url) return element("a", { href: url, title: url, target: "_blank" }, inner(node));
      return Object.assign(linkTo({ path }, inner(node)), { title: path });
    case "heading":
      return element(`h${Math.min(6, node.level + 2)}`, {}, inner(node));
    case "list": {
      const start = children[0].number;
      return element(start === undefined ? "ul" : "ol", { start }, inner(node));
    }
    case "table":
      return table(children);
    default:
      return element(TAGS[type], {}, inner(node));
  }
}

function inner({ children }) {
  return withoutBrackets(children).map(render);
}

/** Code is never altered, so a citation in it has its colour and no label. */
function literal({ text, reference }) {
  return reference ? citation(reference, text) : text;
}

/** Each cell stores its column's title, which is shown when the columns do not fit side by side. */
function table([head, ...body]) {
  const titles = head.children.map((cell) => element("th", { className: cell.align }, inner(cell)));
  const cellOf = (cell, column) => {
    const made = element("td", { className: cell.align }, element("div", {}, inner(cell)));
    made.dataset.title = titles[column]?.textContent ?? "";
    return made;
  };
  const rows = [titles, ...body.map(({ children }) => children.map(cellOf))]
    .map((cells) => element("tr", {}, cells));
  const box = element("div", { className: "table" }, element("table", {}, rows));
  box.style.setProperty("--columns", titles.length);
  return box;
}

function isCitation({ type, children }) {
  return type === "citation" || (type === "code" && children.every(isCitation));
}

/** Removes the brackets around a citation's button, because a line could break between them and the button. */
function withoutBrackets(nodes) {
  const isBracketed = (at) =>
    nodes[at - 1]?.text?.endsWith("(") && nodes[at + 1]?.text?.startsWith(")") &&
    isCitation(nodes[at]);
  return nodes.map((node, at) => {
    if (node.type !== "text") return node;
    const text = node.text.slice(isBracketed(at - 1) ? 1 : 0, isBracketed(at + 1) ? -1 : undefined);
    return { ...node, text };
  });
}

/** A turn that has ended, whether or not with an answer. */
export function outcomeOf(turn) {
  const { answer, partial_answer, mode, patch, patches = [], warnings = [], check, error } = turn;
  const applied = patches.filter(({ applied, diff }) => applied && diff);
  return [
    answer && (mode === "evidence" ? excerptsOf(turn) : answerOf(turn)),
    !answer && partial_answer &&
    [markdown(partial_answer), note("This text is unfinished, and its citations are not checked.")],
    applied.map(({ path, diff }) => diffFigure(`Applied: ${path}`, "", diff)),
    patch && proposal(patch),
    warnings.filter((text) => text !== UNCITED).map(warning),
    check?.passed === false && warning(`The check failed (${check.outcome}): ${check.command}`),
    error && (turn.is_stopped ? note(error) : problem({ message: error })),
  ];
}

/** An answer with no model. Its notes come first, or after the README that says what the project is. */
function excerptsOf({ references, notes, matched_words }) {
  // A header is also a reference of its own, but is not among the ranges of a heading.
  const headers = references.filter(({ header }) => header)
    .map(({ path, header }) => `${path}:${header.line}`);
  const excerpts = references.filter((one) => !headers.includes(placeOf(one)));
  const figures = excerptFigures(excerpts, matched_words);
  const notesAt = /readme/i.test(excerpts[0]?.path) ? 1 : 0;
  return [
    figures.length > 0 && note("No model is set, so these are the excerpts that match best."),
    figures.toSpliced(notesAt, 0, notes.map((text) => element("p", {}, text))),
  ];
}

function answerOf({ answer, references, warnings = [], steps = 0, usage }) {
  const withVerdict = (...verdicts) =>
    references.filter((one) => verdicts.includes(verdictOf(one)));
  const isLong = references.length > MAX_OPEN_REFERENCES;
  const inView = new Set([
    ...withVerdict(...FAILURES, "suggested"),
    ...withVerdict("unchecked").slice(0, isLong ? MAX_UNCHECKED_ROWS : 0),
  ]);
  const others = references.filter((one) => !inView.has(one));
  const summary = [
    tallyOf(references),
    count(steps, "step"),
    usage?.total_tokens && count(usage.total_tokens, "token"),
  ].filter(Boolean).join(" · ");
  const list = element(
    "details",
    { open: !isLong },
    element("summary", { className: "state" }, summary),
    others.map(sourceRow),
  );
  const sources = [
    warnings.includes(UNCITED) && warning(UNCITED),
    withVerdict("suggested").length > 0 && note("These lines match it:"),
    [...inView].map(sourceRow),
    others.length > 0 ? list : note(summary),
  ];
  return [markdown(answer, references), element("div", { className: "sources" }, sources)];
}

/** Counts the citations by verdict. Lines that ibid suggests are left out, since the answer does not cite them. */
function tallyOf(references) {
  const verdicts = references.map(verdictOf).filter((verdict) => verdict !== "suggested");
  const kinds = Map.groupBy(verdicts, (verdict) => FAILURES.includes(verdict) ? "failed" : verdict);
  const amounts = ["supported", "unchecked", "failed"].filter((kind) => kinds.has(kind))
    .map((kind) => `${kinds.get(kind).length} ${kind}`);
  return verdicts.length > 0 && `${count(verdicts.length, "citation")}: ${amounts.join(", ")}`;
}

/** Renders a reference with the reason for its verdict, and the lines that support or contradict the claim. */
function sourceRow(reference) {
  const { found, lacking, quotes, likely_line, likely_path: path = reference.path } = reference;
  const needsReason = !["supported", "unchecked", "suggested"].includes(verdictOf(reference));
  const likely = { path, start_line: likely_line, end_line: likely_line, found: lacking };
  const reason = [
    meaningOf(reference),
    likely_line && [". ", linkTo(likely, `Open line ${likely_line}`)],
  ];
  const mark = markerOf(likely_line ? lacking : found);
  const lines = quotes.map(({ line, text }) => numbered(line, mark(text.trim())));
  return element(
    "div",
    {},
    citation(reference, placeOf(reference), true),
    needsReason && note(reason),
    lines.length > 0 && element("pre", {}, lines),
  );
}
