/** The part of Markdown that answers use, built from elements: no text is ever parsed as HTML. */
import { citation, element } from "./views.js";

/** A citation's number stands between these while the text is taken apart. */
const [OPEN, CLOSE] = ["\ue000", "\ue001"];
const INLINE =
  /(\ue000\d+\ue001)|`([^`\n]+)`|\*\*([^*\n]+)\*\*|\[([^[\]\n]*)\]\((\ue000\d+\ue001)\)/g;
const FENCE = /^(\s*)(`{3,}|~{3,})/;
const ITEM = /^(\s*)(?:[-*•]|(\d+)[.)]) +(.*)/;

export function markdown(answer, references = [], onCite) {
  const places = references.flatMap((reference) =>
    (reference.spans ?? []).map((span) => ({ span, reference }))
  )
    .sort((a, b) => b.span[0] - a.span[0]);
  let text = answer.replaceAll(OPEN, "\ufffd");
  places.forEach(({ span: [start, end] }, at) => {
    if (at > 0 && end > places[at - 1].span[0]) return;
    text = text.slice(0, start) + OPEN + at + CLOSE + text.slice(end);
  });
  const cite = (mark) => {
    const { span, reference } = places[mark.slice(1, -1)];
    return citation(reference, onCite, answer.slice(...span).replaceAll("`", ""));
  };
  // A chip needs no brackets around it.
  text = text.replace(/(?<!\])\(`?(\ue000\d+\ue001)`?\)/g, "$1");
  return blocks(text.split("\n"), cite);
}

function blocks(lines, cite) {
  const made = [];
  for (let at = 0; at < lines.length;) {
    const takeWhile = (holds) => {
      const first = at;
      while (at < lines.length && holds(lines[at])) at++;
      return lines.slice(first, at);
    };
    const line = lines[at++];
    if (FENCE.test(line)) {
      const [, indent, mark] = line.match(FENCE);
      const rows = takeWhile((row) => !(row.trim().startsWith(mark) && /^[\s`~]+$/.test(row)));
      made.push(
        codeBlock(rows.map((row) => row.startsWith(indent) ? row.slice(indent.length) : row), cite),
      );
      at++;
    } else if (isTableRow(line)) {
      made.push(codeBlock([line, ...takeWhile(isTableRow)], cite));
    } else if (ITEM.test(line)) {
      const [, indent, start, first] = line.match(ITEM);
      const isInside = (line) => !line.trim() || line.search(/\S/) > indent.length;
      const item = element("li", {}, ...inline(first, cite), ...blocks(takeWhile(isInside), cite));
      const tag = start ? "ol" : "ul";
      if (made.at(-1)?.localName !== tag) made.push(element(tag, { start }));
      made.at(-1).append(item);
    } else if (/^#{1,6} /.test(line)) {
      made.push(element("h3", {}, ...inline(line.replace(/^#+ /, ""), cite)));
    } else if (line.trim()) {
      const rest = takeWhile((line) =>
        line.trim() && !FENCE.test(line) && !ITEM.test(line) && !isTableRow(line)
      );
      made.push(element("p", {}, ...inline([line, ...rest].join("\n").trim(), cite)));
    }
  }
  return made;
}

function isTableRow(line) {
  return /^\s*\|/.test(line);
}

function codeBlock(rows, cite) {
  return element("pre", { tabIndex: 0 }, element("code", {}, ...literal(rows.join("\n"), cite)));
}

function inline(text, cite) {
  const made = [];
  let done = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, mark, code, bold, label, target] = match;
    made.push(text.slice(done, match.index));
    done = match.index + whole.length;
    if (mark) made.push(cite(mark));
    else if (target) {
      made.push(...label.includes(OPEN) ? inline(label, cite) : [`${label} `, cite(target)]);
    } else if (bold) made.push(element("strong", {}, ...inline(bold, cite)));
    else if (code.includes(OPEN)) made.push(...literal(code, cite));
    else made.push(element("code", {}, code));
  }
  return [...made, text.slice(done)];
}

function literal(text, cite) {
  return text.split(/(\ue000\d+\ue001)/).map((piece, at) => at % 2 ? cite(piece) : piece);
}
