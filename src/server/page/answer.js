/** An answer as elements: its text, what it rests on, and how it ended. No text is parsed as HTML. */
import { parseMarkdown } from "../../markdown.js";
import {
  citation,
  count,
  diffFigure,
  element,
  excerpt,
  markerOf,
  note,
  numbered,
  placeOf,
  problem,
  proposal,
  remarkOn,
  verdictOf,
  warning,
} from "./views.js";

/** A longer list of references starts folded. */
const MAX_OPEN_REFERENCES = 8;

const TAGS = {
  paragraph: "p",
  quote: "blockquote",
  item: "li",
  row: "tr",
  rule: "hr",
  strong: "strong",
  emphasis: "em",
  strike: "s",
};

export function markdown(text, references, onCite) {
  // Code is never altered, so a citation in it has its colour and no remark.
  const literal = ({ text, reference }) => reference ? citation(reference, onCite, text) : text;

  function render(node) {
    const { type, children, text, reference } = node;
    const inner = () => withoutBrackets(children).map(render);
    switch (type) {
      case "text":
        return text;
      case "citation":
        return citation(reference, onCite, text, node.isLast && remarkOn(reference));
      case "code":
        if (isChip(node)) return inner();
        return element("code", {}, children.map(literal));
      case "fence":
        return [
          node.label.some(({ reference }) => reference) && element("p", {}, node.label.map(render)),
          element("pre", { tabIndex: 0 }, element("code", {}, children.map(literal))),
        ];
      case "link":
        return element("a", { href: node.url, title: node.url, target: "_blank" }, inner());
      case "heading":
        return element(`h${Math.min(6, node.level + 2)}`, {}, inner());
      case "list": {
        const start = children[0].number;
        return element(start === undefined ? "ul" : "ol", { start }, inner());
      }
      case "table": {
        const [head, ...rows] = children;
        const titles = element("tr", {}, head.children.map((one) => cell("th", one)));
        const table = element("table", {}, titles, rows.map(render));
        return element("div", { className: "table" }, table);
      }
      case "cell":
        return cell("td", node);
      default:
        return element(TAGS[type], {}, inner());
    }
  }

  function cell(tag, { align, children }) {
    return element(tag, { className: align }, withoutBrackets(children).map(render));
  }

  return parseMarkdown(text, references).map(render);
}

function isChip({ type, children }) {
  return type === "citation" || (type === "code" && children.every(isChip));
}

/** A chip in prose needs no brackets, and a line could break between it and them. */
function withoutBrackets(nodes) {
  const isBracketed = (at) =>
    nodes[at - 1]?.text?.endsWith("(") && nodes[at + 1]?.text?.startsWith(")") && isChip(nodes[at]);
  return nodes.map((node, at) => {
    if (node.type !== "text") return node;
    const text = node.text.slice(isBracketed(at - 1) ? 1 : 0, isBracketed(at + 1) ? -1 : undefined);
    return { ...node, text };
  });
}

/** A turn that has ended, whether or not with an answer. */
export function outcomeOf(turn, onCite) {
  const { answer, partial_answer, mode, patch, patches = [], warnings = [], error } = turn;
  const applied = patches.filter(({ applied }) => applied);
  return [
    answer && (mode === "evidence" ? passagesOf(turn) : answerOf(turn, onCite)),
    !answer && partial_answer &&
    [markdown(partial_answer), note("This text is unfinished, and its citations are not checked.")],
    applied.map(({ path, diff }) => diffFigure(`Applied: ${path}`, "", diff)),
    patch && proposal(patch),
    warnings.map(warning),
    error && (turn.is_stopped ? note(error) : problem({ message: error })),
  ];
}

function passagesOf({ answer, references }) {
  if (references.length === 0) return element("p", {}, answer);
  // A header is also a reference of its own, and is shown with its passage.
  const headers = references.filter(({ header }) => header)
    .map(({ path, header }) => `${path}:${header.line}`);
  const passages = references.filter((one) => !headers.includes(placeOf(one)));
  return [note("No model is set, so these are the passages that fit best."), passages.map(excerpt)];
}

function answerOf({ answer, references, steps = 0, usage }, onCite) {
  const cited = references.filter(({ origin }) => origin === "model");
  const supported = references.filter((one) => verdictOf(one) === "supported").length;
  const summary = [
    cited.length > 0 && `${supported} of ${count(cited.length, "citation")} supported`,
    count(steps, "step"),
    usage?.total_tokens && count(usage.total_tokens, "token"),
  ].filter(Boolean).join(" · ");
  const text = markdown(answer, references, onCite);
  if (references.length === 0) return [text, note(summary)];
  const list = element(
    "details",
    { className: "sources", open: references.length <= MAX_OPEN_REFERENCES },
    element("summary", { className: "state" }, summary),
  );
  list.ontoggle = () => {
    list.ontoggle = null;
    list.append(element("div", {}, references.map((one) => quotesOf(one, onCite))));
  };
  if (list.open) list.ontoggle(); // The event comes after the page has scrolled to the end.
  return [text, list];
}

function quotesOf(reference, onCite) {
  const mark = markerOf(reference.found);
  const lines = reference.quotes.map(({ line, text }) => numbered(line, mark(text.trim())));
  const chip = citation(reference, onCite, placeOf(reference), remarkOn(reference));
  return element("div", {}, chip, lines.length > 0 && element("pre", {}, lines));
}
