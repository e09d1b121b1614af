/** The pieces of the page. Every string goes in as a text node. */

const MEANINGS = {
  supported: "these lines have the claim's names, numbers and quotes",
  unchecked: "the model was shown these lines, and the claim has nothing to look for",
  unsupported: "these lines lack a part of the claim",
  unread: "the model was not shown these lines",
  missing: "there is no such file or line",
};

export function element(tag, properties = {}, ...children) {
  // The marks that reorder text could make code read otherwise than it runs.
  const visible = (text) =>
    text.replace(/\p{Bidi_Control}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
  const made = Object.assign(document.createElement(tag), properties);
  made.append(
    ...children.filter(Boolean).map((child) => typeof child === "string" ? visible(child) : child),
  );
  return made;
}

export function placeOf({ path, start_line, end_line }) {
  return `${path}:${start_line}${end_line > start_line ? `-${end_line}` : ""}`;
}

export function verdictOf({ status, support }) {
  return status === "verified" ? support : status;
}

function remarkOn(reference) {
  const verdict = verdictOf(reference);
  if (verdict === "unsupported") return `lacks ${reference.lacking.join(", ")}`;
  if (verdict !== "supported") return verdict;
  return reference.origin === "ibid" ? "✓ found by ibid" : "✓";
}

export function citation(reference, onCite, label = placeOf(reference)) {
  const verdict = verdictOf(reference);
  const properties = {
    className: `citation ${reference.status} ${verdict}`,
    title: reference.score ? "a search hit" : `${verdict}: ${MEANINGS[verdict]}`,
    onclick: () => onCite(reference),
  };
  return element(
    "button",
    properties,
    label,
    !reference.score && element("small", {}, remarkOn(reference)),
  );
}

/** Numbered lines under their place. Those within `marked` stand out. */
export function excerpt(hit, marked) {
  const lines = hit.snippet.split("\n").map((text, at) => {
    const line = hit.start_line + at;
    const isMarked = marked && line >= marked.start_line && line <= marked.end_line;
    return element(isMarked ? "mark" : "span", {}, element("i", {}, `${line}`), `${text}\n`);
  });
  if (hit.header) {
    const { line, text } = hit.header;
    lines.unshift(
      element("span", { className: "header" }, element("i", {}, `${line}`), `${text}\n`),
    );
  }
  // The file may have changed since the citation was checked, so its status is not repeated here.
  const badge = marked ? "cited · as it is now" : hit.score?.toFixed(2);
  return figure(
    placeOf(marked ?? hit),
    element("small", {}, badge),
    lines,
  );
}

export function patch({ path, diff }) {
  const kinds = { "+": "added", "-": "removed", "@": "hunk" };
  const lines = diff.replace(/\n$/, "").split("\n").map((text) => {
    return element("span", {
      className: /^(---|\+\+\+) /.test(text) ? "hunk" : kinds[text[0]] ?? "",
    }, `${text}\n`);
  });
  const copy = element("button", {}, "Copy diff");
  copy.onclick = async () => {
    await navigator.clipboard.writeText(diff);
    copy.textContent = "Copied";
  };
  return Object.assign(figure(`Proposed: ${path}`, copy, lines), { className: "patch" });
}

/** One tool call, which opens to show its result. */
export function traceRow({ name, arguments: args, error, text }, isRunning = false) {
  const values = Object.values(args).map((value) => JSON.stringify(value)).join(" ");
  const summary = element("summary", {}, element("b", {}, name), ` ${values}`);
  const result = text ?? error;
  const details = element(
    "details",
    {},
    summary,
    result && element("pre", { tabIndex: 0 }, result),
  );
  return element("li", { className: isRunning ? "running" : error ? "failed" : "" }, details);
}

function figure(title, aside, lines) {
  const caption = element("figcaption", {}, element("span", {}, title), aside);
  return element(
    "figure",
    {},
    caption,
    element("pre", { tabIndex: 0 }, element("code", {}, ...lines)),
  );
}
