/** Builds an overview of a repository or a package. It reads few files, so it can go with every question. */
import { kindWeigher } from "../rag/kinds.ts";
import { languageOf } from "../rag/languages.ts";
import { definitionsIn, endOf, indentOf, MAX_CODE_LINE } from "../rag/symbols.ts";
import { attempt } from "../system/errors.ts";
import { clipLine, type Excerpt, type Excerpts, formatExcerpt } from "../system/excerpts.ts";
import { itemsThatFit } from "../system/limits.ts";
import { withSlash } from "../system/paths.ts";
import { excerptOf } from "../workspace/pages.ts";
import { tryReadLines } from "../workspace/try_read.ts";
import type { Workspace } from "../workspace/workspace.ts";

const README = /^(?:\.github\/|docs?\/)?readme(?:\.(?:md|markdown|rst|txt|[ar]doc))?$/i;
/** Badges, images, tags, headings, link definitions, lists of links, and addresses. */
const MARKUP =
  /\[?!\[[^\]]*\](?:[([][^)\]]*[)\]])?(?:\][([][^)\]]*[)\]])?|<[^>]*(?:>|$)|^\s*(?:\[[^\]]+\]:|\.\. |:\w+:|\w+="|#|(?:[-*]|\d+\.) \[).*|\]\([^)]*\)|https?:\S+/g;
const MIN_PROSE_WORDS = 4;
/** Matches a sentence that says what the project is, such as "Kettle is a queue", but not "This is a fork". */
const SAYS_WHAT = /^(?:> )?(?!(?:This|T?[Hh]ere|It) is )\S+(?: \S+){0,2} (?:is an?|provides) /;
const SECTION = /^(?:##+ |-{4}|={4})/;

/** The files that say how a project is built and tested, the most direct first. */
const RECIPES = [
  /^(?:package\.json|deno\.jsonc?|composer\.json|(?:GNU)?makefile|justfile)$/i,
  /^(?:\.github\/|docs?\/)?(?:contributing|development|hacking|building)(?:\.\w+)?$/i,
  README,
  /^\.(?:github\/workflows\/.*(?:test|ci|build|main|check)|gitlab-ci|circleci\/|travis).*\.ya?ml$/i,
];
/** A build tool with up to three words, as in `npm run` or `cargo +nightly`. */
const RUNNER = String
  .raw`\b(?:npm|pnpm|yarn|bun|deno|cargo|go|dotnet|swift|mix|c?make|just|rake|mvnw?|gradlew?|bazel|composer|sbt|flutter|dart|zig|meson)(?: [^\s\x60]+){0,3}?`;
/** A command counts where it starts a line, a code span or a step of CI, and not in a sentence. */
const COMMAND_START = String
  .raw`(?:^\s*(?:[$>-] )?|\x60|run: |script: )(?:[\w./-]+ (?:run|exec|-m) (?:--\S+ )*)?(?:\./)?`;
/** The commands that test and that build, as in `"test": …`, `check:` or `uv run pytest`. */
const COMMANDS = [
  new RegExp(
    String
      .raw`^\s*"test"\s*:|^(?:test|check):|${COMMAND_START}(?:${RUNNER} (?:test|nextest|spec|verify|(?<=make |gradlew )check)|scripts?/test|pytest|[tn]ox|rspec|phpunit|ctest)\b`,
  ),
  new RegExp(
    String
      .raw`^\s*"build"\s*:|^build:|${COMMAND_START}${RUNNER} (?:--)?(?:build|compile|(?<!add )package)\b`,
  ),
];
const ENTRY_POINT =
  /(?:^|\/)(?:main|__main__|__init__|index|lib|cli|Main|Program)\.\w+$|^(?:bin|exe)\//;
const MOST = { folders: 8, entryPoints: 3, files: 5, names: 2, recipes: 4 };
/** The shares of the overview that its parts may take. */
const SHARES = { opening: 0.4, commands: 0.25, eachList: 0.12 };

type Text = { path: string; lines: string[] };

/** Returns an overview of about `bytes`. What does not fit is left out, the least needed first. */
export async function overviewOf(
  workspace: Workspace,
  bytes: number,
  folder = ".",
): Promise<Excerpts> {
  const prefix = withSlash(workspace.locate(folder));
  const files = workspace.lastListed().filter(({ path }) => path.startsWith(prefix));
  const matching = (pattern: RegExp): string[] =>
    files.map(({ path }) => path).filter((path) => pattern.test(path.slice(prefix.length)))
      .sort(byDepth);
  const read = async (path: string): Promise<Text> => {
    return { path, lines: await tryReadLines(workspace, path) ?? [] };
  };

  // A monorepo's README is often a link into a package, and links are not listed.
  const linked = attempt(() => workspace.file(`${prefix}README.md`).path);
  const readme = files.find(({ path }) => path === linked)?.path ?? matching(README)[0];
  const opening = readme ? openingOf(await read(readme), SHARES.opening * bytes) : [];

  const recipes = RECIPES.flatMap((pattern) => matching(pattern).slice(0, MOST.recipes));
  const commands = commandsIn(await Promise.all(recipes.map(read)), SHARES.commands * bytes);

  const weightOf = kindWeigher("");
  const code = files.filter(({ path }) =>
    languageOf(path) && weightOf(path.slice(prefix.length)) >= 1
  );
  const largest = code.toSorted((a, b) => b.size - a.size).slice(0, MOST.files);
  const usual = usualTestOf(workspace, prefix);
  const lists = {
    "Folders": foldersOf(files.map(({ path }) => path), prefix),
    "Entry points": code.map(({ path }) => path).filter((path) => ENTRY_POINT.test(path))
      .sort(byDepth).slice(0, MOST.entryPoints),
    "Largest files": describe(await Promise.all(largest.map(({ path }) => read(path)))),
    [`Usual test command, given ${usual?.file}`]: usual ? [usual.command] : [],
  };
  const rows = Object.entries(lists).filter(([, items]) => items.length > 0)
    .map(([title, items]) =>
      `${title}: ${itemsThatFit(items, SHARES.eachList * bytes).join(", ")}`
    );
  if (!readme && rows.length > 0) rows.unshift("This folder has no README.");
  return { excerpts: [...opening, ...commands], notes: rows.length > 0 ? [rows.join("\n")] : [] };
}

/** The first two lines that say how to test, and the first two that say how to build. */
function commandsIn(recipes: Text[], bytes: number): Excerpt[] {
  const commands = COMMANDS.flatMap((command) =>
    recipes.flatMap(({ path, lines }) => {
      const at = lines.findIndex((text) => text.length <= MAX_CODE_LINE && command.test(text));
      if (at < 0) return [];
      // A target of make has its command on the next line.
      return excerptOf(path, lines, at + 1, /^\w+:/.test(lines[at]) ? at + 2 : at + 1);
    }).slice(0, 2)
  );
  return commands.slice(0, itemsThatFit(commands.map(formatExcerpt), bytes).length);
}

/** How a project with these manifests is usually tested. It is also the check that an edit is offered. */
export function usualTestOf(
  workspace: Workspace,
  prefix = "",
): { file: string; command: string } | undefined {
  return workspace.settings.inferred_checks.find(({ file, holding = "" }) => {
    return attempt(() => workspace.readText(prefix + file))?.includes(holding);
  });
}

/** The first prose of a README, as far as it runs on with no markup between. */
function openingOf({ path, lines }: Text, bytes: number): Excerpt[] {
  const wordsIn = (text: string): number =>
    clipLine(text).replace(MARKUP, " ").match(/\p{sc=Han}|\p{L}{2,}/gu)?.length ?? 0;
  const isProse = (text: string): boolean =>
    wordsIn(text) >= MIN_PROSE_WORDS && !/\) *[|·•]/.test(text);
  const first = lines.findIndex(isProse);
  const next = lines.findIndex((text, at) => at > first && SECTION.test(text));
  const prose = [...lines.slice(0, next < 0 ? undefined : next).keys()].filter((at) =>
    isProse(lines[at])
  );
  // News, warnings and sponsors often come first. They tend to be quoted or indented.
  const start = prose.find((at) => SAYS_WHAT.test(lines[at])) ??
    prose.find((at) => !/^[\s>]/.test(lines[at])) ?? prose[0] ?? 0;
  const rest = itemsThatFit(lines.slice(start).map((text) => clipLine(text)), bytes);
  const end = rest.findIndex((text, at) =>
    at > 0 && text.trim() && (wordsIn(text) === 0 || /^(?:```|~~~)/.test(text))
  );
  const taken = rest.slice(0, end < 0 ? undefined : end);
  // End with a whole paragraph if possible, but not with one that ends in a colon and introduces more.
  const whole = taken.findLastIndex((text, at) =>
    /[^:\s]\s*$/.test(text) && !lines[start + at + 1]?.trim()
  );
  const last = whole < 0 ? taken.findLastIndex((text) => text.trim()) : whole;
  return last < 0 ? [] : [excerptOf(path, lines, start + 1, start + last + 1)];
}

/** The folders with the most files. One that only gathers the source is opened up. */
function foldersOf(paths: string[], prefix: string): string[] {
  const inside = paths.filter((path) =>
    path.includes("/", prefix.length) && path[prefix.length] !== "."
  );
  const folders = [
    ...Map.groupBy(inside, (path) => path.slice(0, path.indexOf("/", prefix.length) + 1)),
  ]
    .sort(([, a], [, b]) => b.length - a.length).slice(0, MOST.folders);
  return folders.flatMap(([folder, held]) => {
    const inner = /(?:^|\/)(?:src|lib|packages|crates)\/$/.test(folder)
      ? foldersOf(held, folder)
      : [];
    return inner.length > 0 ? inner.slice(0, MOST.folders / 2) : folder;
  });
}

/** Lists each file with its longest definitions. A name that several files define is left out. */
function describe(files: Text[]): string[] {
  const lists = files.map(({ path, lines }) => {
    const outer = definitionsIn(path, lines).filter(({ line }) => indentOf(lines[line - 1]) <= 2);
    const lengths = outer.map(({ name, line }) => ({ name, length: endOf(lines, line) - line }));
    return new Set(lengths.sort((a, b) => b.length - a.length).map(({ name }) => name));
  });
  const isDistinctive = (name: string): boolean =>
    !/^test/i.test(name) && lists.filter((list) => list.has(name)).length === 1;
  return files.map(({ path }, at) => {
    const names = [...lists[at]].filter(isDistinctive).slice(0, MOST.names);
    return names.length > 0 ? `${path} (${names.join(", ")})` : path;
  });
}

function byDepth(a: string, b: string): number {
  return a.split("/").length - b.split("/").length || a.length - b.length;
}
