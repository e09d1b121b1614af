/** The small pieces of the page. Every string goes in as a text node. */

/** Each verdict's label beside a citation, and what it means. */
const VERDICTS = {
  supported: ["✓", "The cited lines have a name or value from the claim."],
  unchecked: ["unchecked", "The lines exist, but ibid cannot tell if they show the claim."],
  unsupported: ["✗ unsupported", "The lines do not fit the claim."],
  unread: ["? unread", "The model was not shown these lines."],
  missing: ["✗ missing", "There is no such file or line."],
  suggested: [
    "matches the answer",
    "ibid found words of the answer here.",
  ],
};

const PATCH_BASE = "It is made against the files on disk, not against an earlier patch, " +
  "so apply it before you ask for the next change.";

export const $ = (id) => document.getElementById(id);

export function count(amount, noun) {
  return `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;
}

/** A child may be a list, since spreading a long one would overflow the stack. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity).filter(Boolean)) {
    made.append(typeof child === "string" ? visible(child) : child);
  }
  return made;
}

/** Escapes Unicode's bidirectional controls, which could make code look different from what runs. */
function visible(text) {
  return text.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

/** Fills an element with the result of `make`, or with its error. If calls overlap, the latest wins. */
export async function fill(id, make) {
  const call = $(id).latest = {};
  const content = await Promise.try(make).catch(problem);
  if ($(id).latest === call) $(id).replaceChildren(...[content ?? []].flat());
}

export function note(text) {
  return element("p", { className: "state" }, text);
}

export function warning(text) {
  return element("p", { className: "warning" }, text);
}

export function problem({ message }) {
  return element("p", { className: "problem", role: "alert" }, message);
}

export function placeOf({ path, start_line, end_line }) {
  return `${path}:${start_line}${end_line > start_line ? `-${end_line}` : ""}`;
}

export function verdictOf({ origin, status, support }) {
  if (origin === "ibid") return "suggested";
  return status === "unread" || status === "missing" ? status : support;
}

export function meaningOf(reference) {
  return reference.reason ?? VERDICTS[verdictOf(reference)][1];
}

/** Lets a long path or name wrap after a slash or an underscore, and not in the middle of a word. */
export function wrappable(name) {
  return name.split(/(?<=[^/_][/_])/).map((part, at) => [at > 0 && element("wbr"), part]);
}

/** A click asks for a file, or some lines of it, to be opened in Source. */
export function linkTo(place, ...label) {
  const onclick = () => dispatchEvent(new CustomEvent("open-source", { detail: place }));
  return element("button", { className: "link", onclick }, label);
}

export function citation(reference, label, showsVerdict) {
  const verdict = verdictOf(reference);
  const remark = showsVerdict && element("small", {}, VERDICTS[verdict][0]);
  const button = linkTo(reference, wrappable(label), remark);
  return Object.assign(button, { className: `citation ${verdict}`, title: meaningOf(reference) });
}

/** Makes the function that marks `terms` in a text. */
export function markerOf(terms = []) {
  if (terms.length === 0) return (text) => text;
  const choices = terms.toSorted((a, b) => b.length - a.length).map((term) => {
    const whole = RegExp.escape(term.replace(/^["`]|["`]$/g, "") || term);
    return /^\d+$/.test(term) ? `(?<!\\d)${whole}(?!\\d)` : whole;
  });
  const anyTerm = new RegExp(`(${choices.join("|")})`, "i");
  return (text) =>
    text.split(anyTerm).map((piece, at) => at % 2 ? element("mark", {}, piece) : piece);
}

export function numbered(line, content, className = "") {
  return element("span", { className }, element("i", {}, `${line}`), content, "\n");
}

export function diffFigure(title, aside, diff) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const lines = diff.replace(/\n$/, "").split("\n").map((text) => {
    const className = /^(---|\+\+\+) /.test(text) ? "file" : kinds[text[0]] ?? "";
    return element("span", { className }, `${text}\n`);
  });
  return Object.assign(figure(title, aside, lines), { className: "patch" });
}

/** All that a turn proposed, to copy or download. */
export function proposal({ folder, diff }) {
  const copy = element("button", {}, "Copy");
  copy.onclick = async () => {
    const copying = navigator.clipboard.writeText(diff);
    copy.textContent = await copying.then(() => "Copied", () => "Not copied");
  };
  const download = element("button", {}, "Download");
  download.onclick = () => {
    const href = URL.createObjectURL(new Blob([diff]));
    element("a", { href, download: "ibid.patch" }).click();
    URL.revokeObjectURL(href);
  };
  const made = diffFigure("Proposed patch", element("div", {}, copy, " ", download), diff);
  const code = (text) => element("code", {}, text);
  made.append(note(["Apply it with ", code("git apply"), " in ", code(folder), ". ", PATCH_BASE]));
  return made;
}

/** One tool call, which opens to show its whole arguments and its result. */
export function traceRow({ name, arguments: args, error, text }, isRunning = false) {
  const values = Object.values(args ?? {}).map((value) => JSON.stringify(value)).join(" ");
  const summary = element("summary", {}, element("b", {}, name), ` ${values}`);
  const result = text ?? error ??
    (isRunning ? "The call is still running." : "Its output was not saved.");
  const inFull = Object.entries(args ?? {}).map(([name, value]) => [
    element("b", {}, `${name}: `),
    `${typeof value === "string" ? value : JSON.stringify(value)}\n`,
  ]);
  const details = element(
    "details",
    {},
    summary,
    values && element("pre", { className: "arguments", tabIndex: 0 }, inFull),
    element("pre", { tabIndex: 0 }, result),
  );
  return element("li", { className: isRunning ? "running" : error ? "failed" : "" }, details);
}

export function figure(title, aside, lines) {
  const caption = element("figcaption", {}, element("span", {}, title), aside);
  return element(
    "figure",
    {},
    caption,
    element("pre", { tabIndex: 0 }, element("code", {}, lines)),
  );
}
