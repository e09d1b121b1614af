/** Follows a symbol to its callers and callees. It goes by names, so namesakes are mixed up. */
import type { CodeIndex } from "../../rag/index.ts";
import { languageOf, nameIn } from "../../rag/languages.ts";
import { kindWeigher } from "../../rag/rank.ts";
import { codeOnly, definitionsIn, endOf, MAX_CODE_LINE } from "../../rag/symbols.ts";
import { defining, wholeTerm } from "../../rag/terms.ts";
import { formatLine, MAX_RESULT_BYTES, MAX_RESULT_LINES, truncated } from "../../tools/format.ts";
import { attempt, Failure, warn } from "../../workspace/errors.ts";
import { nearest, splitLines } from "../../workspace/text.ts";

/** A name that more files define says too little about which of them is called. */
const MAX_NAMESAKES = 3;
/** After following this many names, a trace goes no deeper. */
const MAX_FOLLOWED = 60;

/** What follows a called name: arguments, perhaps after type arguments, or a trailing block. */
const CALL = String.raw`(?:!?\(|<[^()\n]*>\(| \{)`;
const CALLED_NAME = new RegExp(String.raw`(?<![\w$])[A-Za-z_$][\w$]*(?=${CALL})`, "g");

/** A line of code, and the definition that it is or lies in. */
export interface Site {
  name: string;
  path: string;
  line: number;
  text: string;
}

export interface Defined extends Site {
  end_line: number;
}

export interface Branch extends Site {
  next: Branch[];
}

interface SourceFile {
  lines: string[];
  /** The same lines, without comments. */
  code: string[];
  defined: Defined[];
  /** For each line, the innermost definition that holds it. */
  holders: (Defined | undefined)[];
}

export class Tracer {
  /** Whether so many names were met that some were not followed. */
  isCut = false;
  readonly #files = new Map<string, SourceFile>();
  readonly #weightOf = kindWeigher("");

  /** The index must be fresh. */
  constructor(readonly index: CodeIndex) {}

  /** The definitions of `run`, `Server.run` or `Server::run`. If there are none, it says so. */
  async find(symbol: string): Promise<Defined[]> {
    const whole = symbol.replace(/(\(\)|[?!])$/, "");
    const [name = "", owner] = whole.split(/\.|::|(?<=\w)#/).reverse();
    const members = this.#definitionsOf(name).filter(({ path, line, text }) => {
      if (!owner || `${path} ${text}`.includes(owner)) return true;
      const owners = this.#file(path).defined.filter((outer) => outer.name === owner);
      return owners.some((outer) => outer.line < line && line <= outer.end_line);
    });
    // A shell function may have those marks in its own name.
    const found = members.length > 0 ? members : this.#definitionsOf(whole);
    if (found.length > 0) return found;
    const related = (await this.index.search(symbol)).map(({ path }) => path);
    const paths = [
      ...related,
      ...this.index.workspace.lastListed().slice(0, 300).map(({ path }) => path),
    ];
    const names = paths.filter(languageOf).flatMap((path) => this.#file(path).defined).map((one) =>
      one.name
    );
    const choices = nearest(name, names).join(", ");
    throw new Failure(`No definition of ${symbol} was found.${choices && ` Nearest: ${choices}`}`);
  }

  /** The innermost definition that holds a line, if there is one. */
  around(path: string, line: number): Defined[] {
    const holder = this.#file(path).holders[line - 1];
    return holder ? [holder] : [];
  }

  callers(name: string, depth: number): Branch[] {
    return this.#tree(name, this.#usesOf(name), depth, (site) => this.#usesOf(site.name));
  }

  callees(from: Defined, depth: number): Branch[] {
    return this.#tree(from.name, this.#calledBy(from), depth, (site) => this.#calledBy(site));
  }

  /** A level at a time, so that each name is followed from where it is nearest to the root. */
  #tree<T extends Site>(root: string, first: T[], depth: number, next: (site: T) => T[]): Branch[] {
    const followed = new Set([root, ""]);
    const asBranches = (sites: T[]): (T & Branch)[] => sites.map((site) => ({ ...site, next: [] }));
    const top = asBranches(first);
    for (let level = top; depth > 1 && level.length > 0; depth--) {
      level = level.flatMap((branch) => {
        if (followed.has(branch.name)) return [];
        if (followed.size > MAX_FOLLOWED) {
          this.isCut = true;
          return [];
        }
        followed.add(branch.name);
        return branch.next = asBranches(next(branch));
      });
    }
    return top;
  }

  #usesOf(name: string): Site[] {
    const escaped = RegExp.escape(name);
    const mention = new RegExp(`(?<![\\w$])${escaped}(?![\\w$])`);
    const called = new RegExp(`${mention.source}(?:[!?]|${CALL})|[.:]${escaped}\\b`);
    return this.#filesWith(wholeTerm(name.split(/[.:-]/).at(-1)!)).flatMap((path) => {
      const { lines, code, holders } = this.#file(path);
      // A plain word is too common to count unless it is called.
      const use = /^[a-z]+$/.test(name) && !isShell(path) ? called : mention;
      return code.flatMap((text, at) => {
        if (text.length > MAX_CODE_LINE || !use.test(text)) return [];
        const isItself = holders[at]?.name === name && holders[at].line === at + 1;
        if (isItself || nameIn(text, languageOf(path)!.imports)) return [];
        return { name: holders[at]?.name ?? "", path, line: at + 1, text: lines[at] };
      });
    });
  }

  #calledBy(from: Defined): Defined[] {
    const { code, defined } = this.#file(from.path);
    const body = code.slice(from.line - 1, from.end_line).filter((line) =>
      line.length <= MAX_CODE_LINE
    );
    const called = new Set(body.join("\n").match(isShell(from.path) ? /[\w:.-]+/g : CALLED_NAME));
    called.delete(from.name);
    return [...called].flatMap((name) => {
      const local = defined.find((one) => one.name === name);
      if (local) return local;
      if (this.index.filesWith(defining(name)).length > 10 * MAX_NAMESAKES) return [];
      const namesakes = this.#definitionsOf(name).filter(({ path }) => {
        return languageOf(path) === languageOf(from.path) &&
          this.#weightOf(path) >= this.#weightOf(from.path);
      });
      const files = new Set(namesakes.map(({ path }) => path));
      return files.size > MAX_NAMESAKES ? [] : namesakes.slice(0, 1);
    });
  }

  #definitionsOf(name: string): Defined[] {
    return this.#filesWith(defining(name)).flatMap((path) => this.#file(path).defined)
      .filter((defined) => defined.name === name);
  }

  /** The product's code comes before tests and examples. */
  #filesWith(term: string): string[] {
    return this.index.filesWith(term).filter(languageOf).sort((a, b) =>
      this.#weightOf(b) - this.#weightOf(a)
    );
  }

  #file(path: string): SourceFile {
    if (!this.#files.has(path)) {
      const lines = splitLines(attempt(() => this.index.workspace.readText(path)) ?? "");
      const code = codeOnly(path, lines);
      const defined = definitionsIn(path, lines).map(({ name, line }) => {
        return { name, path, line, text: lines[line - 1], end_line: endOf(code, line) };
      });
      const holders = new Array<Defined | undefined>(lines.length);
      for (const one of defined) holders.fill(one, one.line - 1, one.end_line);
      this.#files.set(path, { lines, code, defined, holders });
    }
    return this.#files.get(path)!;
  }
}

/** A shell calls by bare words. */
function isShell(path: string): boolean {
  return languageOf(path) === languageOf(".sh");
}

const MAX_DEFINITIONS_FOLLOWED = 5;

export interface Trace {
  definitions: Defined[];
  callers: Branch[];
  callees: Branch[];
  /** Whether some names were not followed, for their number. */
  is_cut: boolean;
}

export async function traceSymbol(index: CodeIndex, symbol: string, depth = 1): Promise<Trace> {
  await index.refresh();
  const tracer = new Tracer(index);
  const definitions = await tracer.find(symbol.trim());
  const callees = definitions.slice(0, MAX_DEFINITIONS_FOLLOWED).flatMap((one) =>
    tracer.callees(one, depth)
  );
  const callers = tracer.callers(definitions[0].name, depth);
  if (tracer.isCut || definitions.length > MAX_DEFINITIONS_FOLLOWED) {
    warn("There were too many names to follow them all. Trace one of them, or give Owner.name.");
  }
  return {
    definitions,
    callers,
    callees: [...new Map(callees.map((callee) => [formatLine(callee), callee])).values()],
    is_cut: tracer.isCut,
  };
}

export function formatTrace({ definitions, callers, callees }: Trace): string {
  const rowsOf = (branch: Defined | Branch): string[] => {
    const next = "next" in branch ? branch.next.flatMap(rowsOf) : [];
    return [formatLine(branch), ...next].map((row) => `  ${row}`);
  };
  const sections = Object.entries({ Definition: definitions, Callers: callers, Callees: callees });
  const shown = sections.flatMap(([title, branches]) => {
    const rows = branches.flatMap(rowsOf);
    const room = { bytes: MAX_RESULT_BYTES / 3, lines: MAX_RESULT_LINES / 3 };
    const describeRest = (left: number): string =>
      `The trace leaves out ${left} more under ${title}. Search for the name as a pattern to see all.`;
    return [
      rows.length > 0 ? title : `${title}: none found`,
      ...truncated(rows, describeRest, room),
    ];
  });
  return [
    ...shown,
    "[Matched by name alone: namesakes are mixed in, and indirect calls are missed.]",
  ].join("\n");
}
