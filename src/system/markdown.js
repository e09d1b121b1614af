/**
 * The Markdown that chat models write, as a small tree. The terminal and the web page both use it,
 * so it has no imports and no DOM. HTML stays text, but for `<br>` in a table's cell, and an image
 * becomes a link.
 *
 * @typedef {object} Node
 * @property {string} type A block: paragraph, heading, quote, list, item, table, row, cell, fence or
 *   rule. Or inline: strong, emphasis, strike, code, link, citation or text.
 * @property {Node[]} children
 * @property {string} [text] Of text and of a citation, which have no children.
 * @property {any} [reference] Of a citation.
 * @property {boolean} [isLast] Markup can split a citation, as in `a.ts`:3. This is its last piece.
 * @property {string} [url] Of a link to the web. It is always http or https.
 * @property {string} [path] Of any other link: the file that it names.
 * @property {number} [level] Of a heading.
 * @property {number} [number] Of an item in a numbered list.
 * @property {string} [align] Of a cell: left, center or right. A table's first row is its head.
 * @property {Node[]} [label] Of a fence: what follows its opening mark, such as a language.
 */

/** Deeper nesting stays text. That keeps the time linear, and lets a renderer use recursion. */
const MAX_DEPTH = 12;

const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^\s*(#{1,6})\s+/;
const RULE = /^\s*([-*_])(?: *\1){2,}\s*$/;
const QUOTE = /^\s*> ?/;
const ITEM = /^\s*(?:[-*+•]|(\d{1,9})[.)])\s+/;
const CELL = /(?:\\.|``.{1,200}?``|`[^`]*`|[^|])+|(?<=\|)(?=\|)/g;
/** A link's target that has neither a scheme nor a host. */
const FILE = /^(?!\/\/)([^:#]+)(?:#[\w-]*)?$/;
const INLINE = new RegExp(
  [
    /(?<escape>\\[!-/:-@[-`{-~])/,
    /(?<ticks>`+)/,
    /(?<lineBreak><(?:br|BR) ?\/?>)/,
    /(?<url>\bhttps?:\/\/(?:[\w./~%:?#@!$&+,;=-]|\(\w*\)){0,2000}(?:[\w/=]|\(\w*\)))/,
    /\b__[a-z]\w*__|\[\w*\](?!\()/, // __init__ is not bold, and [id] opens no link.
    /(?<marks>\*+|_+|~~+)/,
    /(?<bracket>!?\[)/,
    /\]\((?<target>(?:[^\s()]|\([^\s()]*\)){1,2000})(?: "[^"\n]{0,200}")?\)/,
  ].map(({ source }) => source).join("|"),
  "g",
);

/**
 * @param {string} text
 * @param {{ spans?: number[][] }[]} references Each span is a start and an end in `text`.
 * @returns {Node[]}
 */
export function parseMarkdown(text, references = []) {
  // Each character keeps its place among the citations, so citations have no effect on the syntax.
  const places = new Array(text.length).fill(undefined);
  for (const reference of references) {
    for (const [start, end] of reference.spans ?? []) places.fill({ reference }, start, end);
  }
  const lines = text.matchAll(/(?<=^\ufeff|^(?!\ufeff)|\n|\r(?!\n))[^\r\n]*/g);
  return blocks(Array.from(lines, (line) => pieceAt({ text, places }, line)), 0);
}

function node(type, children = [], fields = {}) {
  return { type, children, ...fields };
}

/** A piece is some text, and the place of each of its characters. */
function slice({ text, places }, start, end) {
  return { text: text.slice(start, end), places: places.slice(start, end) };
}

function pieceAt(piece, match) {
  return slice(piece, match.index, match.index + match[0].length);
}

function after(pattern, line) {
  return slice(line, line.text.match(pattern)[0].length);
}

function trim(piece) {
  return slice(piece, indentOf(piece), piece.text.trimEnd().length);
}

function join(pieces, separator) {
  const gap = separator ? [undefined] : [];
  const text = pieces.map(({ text }) => text).join(separator);
  return { text, places: pieces.flatMap(({ places }) => places.concat(gap)) };
}

/** A blank line fits any indentation. */
function indentOf({ text }) {
  return text.trim() ? text.search(/\S/) : Infinity;
}

/** Takes the same amount from every line, so code keeps its shape. */
function dedent(lines, most) {
  const width = lines.reduce((least, line) => Math.min(least, indentOf(line)), most);
  return lines.map((line) => slice(line, width));
}

function blocks(lines, depth) {
  const made = [];
  const mayNest = depth < MAX_DEPTH;
  let at = 0;
  const takeWhile = (holds) => {
    const first = at;
    while (at < lines.length && holds(lines[at])) at++;
    return lines.slice(first, at);
  };
  const startsBlock = ({ text }) => [FENCE, HEADING, RULE, QUOTE, ITEM].some((p) => p.test(text));
  const isProse = (line) => line.text.trim() && !startsBlock(line);

  while (at < lines.length) {
    const line = lines[at++];
    const { text } = line;
    if (!text.trim()) continue;
    if (FENCE.test(text)) {
      const label = leaves(trim(after(FENCE, line)));
      const code = dedent(takeWhile((row) => !closesFence(line, row)), indentOf(line));
      made.push(node("fence", leaves(join(code, "\n")), { label }));
      at++;
    } else if (HEADING.test(text)) {
      const level = text.match(HEADING)[1].length;
      made.push(node("heading", inline(trim(after(HEADING, line))), { level }));
    } else if (RULE.test(text)) {
      made.push(node("rule"));
    } else if (mayNest && QUOTE.test(text)) {
      const quoted = [line, ...takeWhile(({ text }) => QUOTE.test(text))];
      made.push(node("quote", blocks(quoted.map((row) => after(QUOTE, row)), depth + 1)));
    } else if (mayNest && ITEM.test(text)) {
      const [marker, digits] = text.match(ITEM);
      const rest = dedent(takeWhile(belongsTo(line)), marker.length);
      const number = digits && Number(digits);
      const list = made.at(-1);
      const goesOn = list?.type === "list" && typeof list.children[0].number === typeof number;
      if (!goesOn) made.push(node("list"));
      const content = blocks([after(ITEM, line), ...rest], depth + 1);
      made.at(-1).children.push(node("item", content, { number }));
    } else if (startsTable(line, lines[at])) {
      const aligns = cellsOf(lines[at++]).map(alignOf);
      const rows = [line, ...takeWhile((row) => isProse(row) && row.text.includes("|"))];
      made.push(node("table", rows.map((row) => tableRow(row, aligns))));
    } else if (/^( {4}|\t)/.test(text)) {
      const code = [line, ...takeWhile(({ text }) => /^( {4}|\t|\s*$)/.test(text))];
      const piece = join(dedent(code, 4), "\n");
      made.push(node("fence", leaves(slice(piece, 0, piece.text.trimEnd().length)), { label: [] }));
    } else {
      const rest = takeWhile((row) => isProse(row) && !startsTable(row, lines[at + 1]));
      made.push(node("paragraph", inline(join([line, ...rest].map(trim), "\n"))));
    }
  }
  return made;
}

function closesFence(opening, line) {
  const text = line.text.trim();
  if (!/^(`+|~+)$/.test(text) || indentOf(line) > indentOf(opening) + 3) return false;
  return text.startsWith(opening.text.match(FENCE)[1]);
}

/** Tells of each next line whether it is part of `item`. Code in a fence is, however it is indented. */
function belongsTo(item) {
  const indent = indentOf(item);
  const unmarked = { text: item.text.replace(ITEM, (marker) => " ".repeat(marker.length)) };
  let fence = FENCE.test(unmarked.text) ? unmarked : undefined;
  return (line) => {
    if (fence) {
      if (closesFence(fence, line)) fence = undefined;
      return true;
    }
    if (FENCE.test(line.text)) fence = line;
    return indentOf(line) > indent;
  };
}

function startsTable(head, rule) {
  if (!head.text.includes("|") || !rule?.text.includes("|")) return false;
  return /^[\s|:-]+$/.test(rule.text) && rule.text.includes("-");
}

function cellsOf(line) {
  const row = trim(line);
  return Array.from(row.text.matchAll(CELL), (match) => {
    // In a table a pipe is escaped even in a code span.
    const cell = trim(pieceAt(row, match));
    const parts = cell.text.matchAll(/(?:[^\\]|\\(?!\|))+/g);
    return join(Array.from(parts, (part) => pieceAt(cell, part)), "");
  });
}

function alignOf({ text }) {
  if (!text.endsWith(":")) return "left";
  return text.startsWith(":") ? "center" : "right";
}

function tableRow(line, aligns) {
  const cellOf = (cell, column) =>
    node("cell", inline(cell, true), { align: aligns[column] ?? "left" });
  return node("row", cellsOf(line).map(cellOf));
}

function inline(piece, isCell = false) {
  const { text, places } = piece;
  const made = [];
  /** The marks and brackets that nothing has closed yet, each with its position in `made`. */
  const open = [];
  const closingTicks = tickFinder(text);
  const pattern = new RegExp(INLINE);
  let done = 0;
  const addText = (end) => {
    for (const leaf of leaves(slice(piece, done, end))) {
      // A mark that stays text, such as the _ in a file's name, must not split its citation.
      const goesOn = leaf.reference && leaf.reference === made.at(-1)?.reference;
      if (goesOn) leaf.text = made.pop().text + leaf.text;
      made.push(leaf);
    }
    done = end;
  };
  const addOpener = (marks) => {
    open.push({ marks, at: made.length, start: done });
    if (open.length > MAX_DEPTH) open.shift();
    made.push(node("text", [], { text: marks }));
  };
  /** Takes all that follows an opener. What was opened in between stays text. */
  const takeAfter = (opener) => {
    open.length = open.indexOf(opener);
    return made.splice(opener.at).slice(1);
  };
  /** Links do not nest, so the brackets that are still open stay text. */
  const addLink = (label, fields) => {
    made.push(node("link", takeAfter(label), fields));
    open.splice(0, open.length, ...open.filter(({ marks }) => !marks.endsWith("[")));
  };

  for (let match; (match = pattern.exec(text));) {
    const { escape, ticks, lineBreak, url, marks, bracket, target } = match.groups;
    const start = match.index;
    let end = pattern.lastIndex;
    addText(start);
    const label = open.findLast(({ marks }) => marks.endsWith("["));
    const codeEnd = ticks && closingTicks(ticks, end);
    if (escape) {
      done++;
      addText(end);
    } else if (codeEnd) {
      const code = slice(piece, end, codeEnd);
      const isPadded = code.text.startsWith(" ") && code.text.endsWith(" ") && code.text.trim();
      made.push(node("code", leaves(isPadded ? slice(code, 1, -1) : code)));
      end = pattern.lastIndex = codeEnd + ticks.length;
    } else if (lineBreak && isCell) {
      made.push(node("text", [], { text: "\n" }));
    } else if (url && !label) {
      made.push(node("link", leaves(slice(piece, start, end)), { url }));
    } else if (bracket) {
      addOpener(bracket);
    } else if (target && label && /^https?:\/\//i.test(target)) {
      addLink(label, { url: target });
    } else if (target && label && places.slice(start, end).some(Boolean)) {
      // A link to some lines is a citation, which is shown once if the label is the same one.
      const { reference } = places.slice(start, end).find(Boolean);
      const isRepeat = places.slice(label.start, start).some((one) => one?.reference === reference);
      for (const child of takeAfter(label)) made.push(child);
      if (!isRepeat) made.push(node("text", [], { text: " " }));
      done = start + 1;
      if (!isRepeat) addText(end);
    } else if (target && label && FILE.test(target) && !followsName(text, label.start)) {
      // A label that is a citation already opens its lines.
      const isCited = places.slice(label.start, start).some(Boolean);
      if (isCited) takeAfter(label).forEach((child) => made.push(child));
      else addLink(label, { path: target.match(FILE)[1].replaceAll("%20", " ") });
    } else if (marks?.length <= 3 && !(marks[0] === "_" && places[start])) {
      const { opens, closes } = sidesOf(marks, text[start - 1] ?? " ", text[end] ?? " ");
      let left = marks;
      while (closes && left) {
        const opener = open.findLast((one) => one.marks[0] === left[0]);
        if (!opener) break;
        const used = Math.min(2, left.length, opener.marks.length);
        const children = takeAfter(opener);
        if (opener.marks.length > used) addOpener(opener.marks.slice(used));
        made.push(node(left[0] === "~" ? "strike" : used > 1 ? "strong" : "emphasis", children));
        left = left.slice(used);
      }
      done = end - left.length;
      if (left && opens) addOpener(left);
      else addText(end);
    } else addText(end);
    done = end;
  }
  addText(text.length);
  return made;
}

/** Tells a call such as handlers[name](request) from a link. */
function followsName(text, at) {
  return /[\w\])]/.test(text[at - 1] ?? "");
}

/** Is stricter than CommonMark, so that snake_case, 2*3*4 and src/*.ts keep their marks. */
function sidesOf(marks, before, next) {
  const word = marks[0] === "_" ? /[\p{L}\p{N}/]/u : /[A-Za-z\d/]/;
  const isGlob = marks === "*" && (next === "/" || (next === "." && /[\s/("]/.test(before)));
  return {
    opens: /\S/.test(next) && !word.test(before) && !isGlob &&
      !(marks[0] === "_" && before === "."),
    closes: /\S/.test(before) && !isGlob && (marks.startsWith("**") || !word.test(next)),
  };
}

/** Finds the next run of the same backticks. Searching anew for each would take quadratic time. */
function tickFinder(text) {
  const runs = Map.groupBy([...text.matchAll(/`+/g)].reverse(), ([run]) => run);
  return (ticks, from) => {
    const later = runs.get(ticks) ?? [];
    while (later.at(-1)?.index < from) later.pop();
    return later.at(-1)?.index;
  };
}

/** A piece as it stands, in nodes of text and of citations. */
function leaves({ text, places }) {
  const made = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    const place = places[start];
    while (end < text.length && places[end] === place) end++;
    const leaf = node(place ? "citation" : "text", [], { text: text.slice(start, end) });
    made.push(leaf);
    if (!place) continue;
    if (place.last) place.last.isLast = false;
    place.last = Object.assign(leaf, { reference: place.reference, isLast: true });
  }
  return made;
}
