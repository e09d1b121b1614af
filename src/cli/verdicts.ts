/** How the verdict on a citation looks in a terminal: in the answer, and in the list under it. */
import { toFileUrl } from "@std/path/posix/to-file-url";
import {
  failureOf,
  hasFailed,
  isSuggestion,
  isSupported,
  type Reference,
} from "../citations/references.ts";
import { citationOf } from "../system/excerpts.ts";
import { env } from "../system/permissions.ts";
import { clip, count } from "../system/text.ts";
import { besideBar } from "./rows.ts";
import { canRedraw, cyan, dim, green, hyperlink, red, screenSize, yellow } from "./terminal.ts";

const MAX_QUOTE_LENGTH = 160;
const UNCITED_HEADING = "The model cited no lines. These match its answer:";
/** With more references than this, a full list would push the answer off the screen. */
const MAX_LISTED = 5;
/** A long list gives one row each to this many unchecked citations. */
const MAX_UNCHECKED_ROWS = 8;

/** The mark of each verdict under the answer, and its colour there and in the answer. */
const VERDICTS = {
  supported: { mark: "✓", colour: green },
  unchecked: { mark: "·", colour: dim },
  unsupported: { mark: "✗", colour: red },
  unread: { mark: "?", colour: yellow },
  missing: { mark: "✗", colour: red },
};
const MEANINGS: Record<string, string> = {
  "✓": "the cited lines have a name or value from the claim",
  "·": "the lines exist, but ibid cannot tell if they show the claim",
  "?": "the model cited lines that it had not read",
  "✗": "the lines do not exist, or do not fit the claim",
};

function verdictOf({ status, support }: Reference): keyof typeof VERDICTS {
  return status === "unread" || status === "missing" ? status : support;
}

/** Each reference with its verdict, and under it the lines that show its claim. */
export function renderSources(references: Reference[], root?: string): string {
  const rows = references.flatMap((reference) => {
    const verdict = verdictOf(reference);
    const { mark, colour } = VERDICTS[verdict];
    const failure = hasFailed(reference) ? colour(` ${verdict}: ${failureOf(reference)}`) : "";
    const remark = verdict === "unchecked" && !isSuggestion(reference)
      ? dim(" unchecked")
      : failure;
    const quotes = reference.quotes.flatMap(({ line, text }) =>
      besideBar(String(line).padStart(6), clip(text.trim(), MAX_QUOTE_LENGTH), Deno.stdout)
    );
    const cited = cyan(citationOf(reference));
    return [`${colour(mark)} ${linked(cited, reference, root)}${remark}`, ...quotes];
  });
  return [...references.some(isSuggestion) ? [UNCITED_HEADING] : [], ...rows].join("\n");
}

/** As `renderSources`, but a long list shrinks to its failures, one row for each unchecked citation, and a count. */
export function renderBriefly(references: Reference[], root: string): string {
  if (references.length <= MAX_LISTED) return renderSources(references, root);
  const unchecked = references.filter((one) => verdictOf(one) === "unchecked").slice(
    0,
    MAX_UNCHECKED_ROWS,
  ).map((one) => {
    const room = Math.max(20, screenSize().columns - citationOf(one).length - 7);
    const code = `${dim("│")} ${clip(one.quotes[0]?.text.trim() ?? "", room)}`;
    return `${dim("·")} ${linked(cyan(citationOf(one)), one, root)} ${code}`;
  });
  const count = dim(`${tallyOf(references)}\n/sources or --json lists them all.`);
  return [renderSources(references.filter(hasFailed), root), ...unchecked, count].filter(Boolean)
    .join("\n");
}

/** Explains each mark of `references` that is not yet in `explained`, and adds it there. */
export function renderLegend(references: Reference[], explained = new Set<string>()): string {
  const listed = references.filter((one) =>
    !isSuggestion(one) && (references.length <= MAX_LISTED || !isSupported(one))
  );
  const marks = [
    ...new Set(listed.map((one) => VERDICTS[verdictOf(one)].mark)).difference(explained),
  ];
  for (const mark of marks) explained.add(mark);
  return marks.map((mark) => dim(`(${mark} means that ${MEANINGS[mark]}.)`)).join("\n");
}

export function tallyOf(references: Reference[]): string {
  const [supported, failed] = [isSupported, hasFailed].map((test) =>
    references.filter(test).length
  );
  const unchecked = references.length - supported - failed;
  return `${
    count(references.length, "citation")
  }: ${supported} supported, ${unchecked} unchecked, ${failed} failed.`;
}

export function colourOf(reference: Reference): (text: string) => string {
  return hasFailed(reference) ? VERDICTS[verdictOf(reference)].colour : cyan;
}

export function flagOf(reference: Reference): string {
  return hasFailed(reference) ? ` [${verdictOf(reference)}]` : "";
}

/** Colours each citation, and flags in place those that failed the check. */
export function withMarks(answer: string, references: Reference[]): string {
  const places = references.flatMap((one) => one.spans.map((span) => ({ span, one })));
  let marked = "";
  let done = 0;
  for (const { span: [start, end], one } of places.sort((a, b) => a.span[0] - b.span[0])) {
    if (start < done) continue;
    // The flag goes after whatever closes a link or a code span.
    const cited = answer.slice(start, end) + answer.slice(end, end + 3).replace(/[^`*)].*/s, "");
    marked += answer.slice(done, start) + colourOf(one)(cited + flagOf(one));
    done = start + cited.length;
  }
  return marked + answer.slice(done);
}

/** Makes a citation a link to its file. Only the Linux console would print the link's codes. */
export function linked(
  text: string,
  { path, start_line, status }: Reference,
  root?: string,
): string {
  if (!root || status === "missing" || env("TERM") === "linux" || !canRedraw(Deno.stdout)) {
    return text;
  }
  return hyperlink(text, `${toFileUrl(`/${root}/${path}`.toWellFormed())}#${+start_line}`);
}
