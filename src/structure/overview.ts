/** What a newcomer needs to know of a repository or a package. It reads few files, so every question can have it. */
import { kindWeigher } from "../rag/kinds.ts";
import { languageOf } from "../rag/languages.ts";
import { definitionsIn, endOf, indentOf, MAX_CODE_LINE } from "../rag/symbols.ts";
import { attempt } from "../system/errors.ts";
import { clipLine, type Evidence, type Excerpt, formatExcerpt } from "../system/excerpts.ts";
import { itemsThatFit } from "../system/limits.ts";
import { withSlash } from "../system/paths.ts";
import { excerptOf } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";

const README = /^(?:\.github\/|docs?\/)?readme(?:\.(?:md|markdown|rst|txt|[ar]doc))?$/i;
/** Badges, images, tags, link definitions and addresses. */
const MARKUP =
  /\[?!\[[^\]]*\](?:[([][^)\]]*[)\]])?(?:\][([][^)\]]*[)\]])?|<[^>]*(?:>|$)|^\s*(?:\[[^\]]+\]:|\.\. |:\w+:|\w+="|#|[-*] \[).*|\]\([^)]*\)|https?:\S+/g;
const MIN_PROSE_WORDS = 4;
const SAYS_WHAT = /^(?:> )?\S+(?: \S+){0,2} (?:is an?|provides) /;
const SECTION = /^(?:##+ |-{4}|={4})/;

/** The files that say how a project is built and tested, the most direct first. */
const RECIPES = [
  /^(?:package\.json|deno\.jsonc?|composer\.json|(?:GNU)?makefile|justfile)$/i,
  /^(?:\.github\/|docs?\/)?(?:contributing|development|hacking|building)(?:\.\w+)?$/i,
  README,
  /^\.(?:github\/workflows\/.*(?:test|ci|build|main|check)|gitlab-ci|circleci\/|travis).*\.ya?ml$/i,
];
const RUNNER = String
  .raw`\b(?:npm|pnpm|yarn|bun|deno|cargo|go|dotnet|swift|mix|c?make|just|rake|mvnw?|gradlew?|bazel|composer|sbt|flutter|dart|zig|meson)(?: [^\s\x60]+){0,3}?`;
/** A command counts where it starts a line, a code span or a step of CI, and not in a sentence. */
const COMMAND_START = String
  .raw`(?:^\s*(?:[$>-] )?|\x60|run: |script: )(?:[\w./-]+ (?:run|exec|-m) (?:--\S+ )*)?(?:\./)?`;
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
/** How each kind of project is tested unless it says otherwise. */
const USUAL_TESTS: Record<string, string> = {
  "Cargo.toml": "cargo test",
  "go.mod": "go test ./...",
  "pom.xml": "mvn test",
  "gradlew": "./gradlew test",
  "deno.json": "deno task test",
  "pnpm-lock.yaml": "pnpm test",
  "package.json": "npm test",
  "Rakefile": "bundle exec rake test",
  "pyproject.toml": "pytest",
  "mix.exs": "mix test",
  "Package.swift": "swift test",
  "CMakeLists.txt": "ctest",
  "*.sln": "dotnet test",
};
const ENTRY_POINT =
  /(?:^|\/)(?:main|__main__|__init__|index|lib|cli|Main|Program)\.\w+$|^(?:bin|exe)\//;
const MOST = { folders: 8, entryPoints: 3, files: 5, names: 2, recipes: 4 };

/** It takes about `bytes`. What does not fit is left out, the least needed first. */
export async function overviewOf(
  workspace: Workspace,
  bytes: number,
  folder = ".",
): Promise<Evidence> {
  const prefix = withSlash(workspace.locate(folder));
  const files = workspace.lastListed().filter(({ path }) => path.startsWith(prefix));
  const matching = (pattern: RegExp): string[] =>
    files.map(({ path }) => path).filter((path) => pattern.test(path.slice(prefix.length))).sort(
      byDepth,
    );
  // A file that cannot be read is reported by the search, and is no reason to go without the rest.
  const linesOf = (path: string): Promise<string[]> => workspace.readLines(path).catch(() => []);

  // A monorepo's README is often a link into a package, and links are not listed.
  const linked = attempt(() => workspace.file(`${prefix}README.md`).path);
  const readme = files.find(({ path }) => path === linked)?.path ?? matching(README)[0];
  const opening = readme ? openingOf(readme, await linesOf(readme), 0.4 * bytes) : [];

  const recipes = RECIPES.flatMap((pattern) => matching(pattern).slice(0, MOST.recipes));
  const texts = await Promise.all(recipes.map(linesOf));
  const commands = COMMANDS.flatMap((command) =>
    recipes.flatMap((path, at) => {
      const line = 1 +
        texts[at].findIndex((text) => text.length <= MAX_CODE_LINE && command.test(text));
      // A target of make has its command on the next line.
      const isTarget = /^\w+:/.test(texts[at][line - 1] ?? "");
      return line > 0 ? excerptOf(path, texts[at], line, isTarget ? line + 1 : line) : [];
    }).slice(0, 2)
  );
  const shown = commands.slice(0, itemsThatFit(commands.map(formatExcerpt), 0.25 * bytes).length);

  const weightOf = kindWeigher("");
  const code = files.filter(({ path }) =>
    languageOf(path) && weightOf(path.slice(prefix.length)) >= 1
  );
  const largest = code.toSorted((a, b) => b.size - a.size).slice(0, MOST.files);
  const described = await Promise.all(
    largest.map(async ({ path }) => describe(path, await linesOf(path))),
  );
  const names = matching(/^[^/]+$/).map((path) =>
    path.slice(prefix.length).replace(/.*\.slnx?$/, "*.sln")
  );
  const usual = Object.keys(USUAL_TESTS).find((name) => names.includes(name));
  const lists = {
    "Folders": foldersOf(files.map(({ path }) => path), prefix),
    "Entry points": code.map(({ path }) => path).filter((path) => ENTRY_POINT.test(path)).sort(
      byDepth,
    ).slice(0, MOST.entryPoints),
    "Largest files": described,
    [`Usual test command, given ${usual}`]: usual ? [USUAL_TESTS[usual]] : [],
  };
  const rows = Object.entries(lists).filter(([, items]) => items.length > 0)
    .map(([title, items]) => `${title}: ${itemsThatFit(items, 0.12 * bytes).join(", ")}`);
  return { excerpts: [...opening, ...shown], notes: rows.length > 0 ? [rows.join("\n")] : [] };
}

/** The first prose of a README, as far as it runs on with no markup between. */
function openingOf(path: string, lines: string[], bytes: number): Excerpt[] {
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
    at > 0 && text.trim() && (wordsIn(text) === 0 || text.startsWith("```"))
  );
  const { length } = rest.slice(0, end < 0 ? undefined : end).join("\n").trimEnd().split("\n");
  return lines.length > 0 ? [excerptOf(path, lines, start + 1, start + length)] : [];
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

/** A file's path, with its longest definitions. */
function describe(path: string, lines: string[]): string {
  const outer = definitionsIn(path, lines).filter(({ line }) => indentOf(lines[line - 1]) <= 2);
  const lengths = outer.map(({ name, line }) => ({ name, length: endOf(lines, line) - line }));
  const names = [...new Set(lengths.sort((a, b) => b.length - a.length).map(({ name }) => name))];
  return names.length > 0 ? `${path} (${names.slice(0, MOST.names).join(", ")})` : path;
}

function byDepth(a: string, b: string): number {
  return a.split("/").length - b.split("/").length || a.length - b.length;
}
