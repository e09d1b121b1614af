/** Weighs a file by its kind, so that the product's code ranks above its tests and docs. */
import { languageOf } from "./languages.ts";

/** Marks a script that only its `#!` line shows to be code. It is an index term, since ranking reads no file. */
export const SCRIPT = "kind:script";

interface Kind {
  path: RegExp;
  /** Matches a question that asks for this kind of file. */
  asked?: RegExp;
  askedWeight?: number;
  weight?: number;
}

const ASKED_WEIGHT = 2;
export const ASIDE_WEIGHT = 0.3;

export const TEST_PATH = /(^|[/_.-])(tests?|specs?|testdata|fixtures?)[/_.-]|(^|[a-z./])Tests?[./]/;
export const DOCUMENT_PATH =
  /(^|\/)docs?\/|\.(mdx?|rst|[ar]doc|txt)$|(^|\/)(readme|licen[cs]e|changelog)$/i;

/** The first row that matches a path decides. */
const KINDS: Kind[] = [
  { path: /[.-]lock(\.\w+)?$|\.min\.\w+$|\.snap$|(^|\/)dist\/|go\.sum$/i, weight: 0.2 },
  {
    path: TEST_PATH,
    asked: /\b(tests|tested|specs|test (for|of|that|case)|(unit|which|what) test)\b|^test /i,
  },
  {
    path: /(^|\/)_?(examples?|samples?|demos?|bench(es|marks?)?)\//i,
    asked: /\b(examples?|benchmarks?)\b/i,
  },
  {
    path:
      /\.(json|ya?ml|toml|ini|cfg|conf|xml|properties|config\.\w+)$|(^|\/)(\.[^/]+$|CMakeLists)/,
    asked: /\b(settings|config(ured|uration)?|workflow|dependencies)\b/i,
    // These words are as often about the code that reads settings.
    askedWeight: 1.2,
  },
  {
    path: DOCUMENT_PATH,
    asked: /\b(docs?|documentation|documented|readme|guide|changelog|licen[cs]e)\b/i,
  },
  { path: /(^|\/)(vendor|third[_-]party|deps)\//i, weight: 0.5 },
];

/** How much a match in each file counts for this question. `scripts` count as code. */
export function kindWeigher(question: string, scripts?: Set<string>): (path: string) => number {
  const weights = KINDS.map(({ asked, askedWeight = ASKED_WEIGHT, weight = ASIDE_WEIGHT }) =>
    asked?.test(question) ? askedWeight : weight
  );
  const fileNames = new Set(question.match(/(?<![\w.-])[\w.-]*\.\w+/g));
  return (path) => {
    if (fileNames.has(path.slice(path.lastIndexOf("/") + 1))) return ASKED_WEIGHT;
    return weights[KINDS.findIndex((kind) => kind.path.test(path))] ??
      (languageOf(path) || scripts?.has(path) ? 1 : ASIDE_WEIGHT);
  };
}

/** Whether a file is documentation. A changelog does not count, since it describes the past. */
export function isManual(path: string): boolean {
  return /\.(mdx?|rst|[ar]doc)$/i.test(path) && !/change|history|release|news/i.test(path);
}

/** The product's code, then other code such as tests, and then docs and the rest. */
export function sourceFirst<File extends { path: string }>(files: File[]): File[] {
  const weightOf = kindWeigher("");
  const groups = Map.groupBy(
    files,
    ({ path }) => !languageOf(path) ? 2 : weightOf(path) < 1 ? 1 : 0,
  );
  return ([0, 1, 2] as const).flatMap((group) => groups.get(group) ?? []);
}
