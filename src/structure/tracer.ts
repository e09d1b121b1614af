/** Follows a symbol to its callers and callees. It goes by names, so it confuses symbols that share one. */
import type { CodeIndex } from "../../rag.ts";
import { kindWeigher, SCRIPT } from "../rag/kinds.ts";
import { type Language, languageOf, nameIn } from "../rag/languages.ts";
import {
  codeOnly,
  definitionsIn,
  endOf,
  isInsideBody,
  MAX_CODE_LINE,
  Source,
} from "../rag/symbols.ts";
import { defining, wholeTerm } from "../rag/terms.ts";
import { Failure, messageOf } from "../system/errors.ts";
import { pause } from "../system/pause.ts";
import { nearest } from "../system/text.ts";
import { warn } from "../system/warnings.ts";

/** A call is not followed if more files than this define its name. */
const MAX_NAMESAKES = 3;
/** After following this many names, a trace goes no deeper. */
const MAX_FOLLOWED = 60;
/** Of the names that one definition uses, this many are looked for in other files. */
const MAX_LOOKED_UP = 500;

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
  path: string;
  language?: Language;
  lines: string[];
  /** The same lines, without comments. */
  code: string[];
  defined: Map<string, Defined[]>;
  /** For each line, the innermost definition that holds it. */
  holders: (Defined | undefined)[];
}

export class Tracer {
  /** Whether so many names were met that some were not followed. */
  isCut = false;
  readonly #files = new Map<string, SourceFile>();
  readonly #scripts: Set<string>;
  readonly #weightOf: (path: string) => number;

  /** The index must be fresh. */
  constructor(readonly index: CodeIndex, readonly signal?: AbortSignal) {
    this.#scripts = new Set(index.filesWith(SCRIPT));
    this.#weightOf = kindWeigher("", this.#scripts);
  }

  /** Returns the definitions of `run`, `Server.run` or `Server::run`, and throws if there are none. */
  async find(symbol: string): Promise<Defined[]> {
    const whole = symbol.replace(/(\(\)|[?!])$/, "");
    const [name = "", owner] = whole.split(/\.|::|(?<=\w)#/).reverse();
    // A shell function may have those marks in its own name.
    let found = await this.#definitionsOf(whole);
    if (found.length === 0 && owner) {
      const paths = this.#filesWith(defining(name));
      found = await this.#collect(paths, (file) => membersIn(file, owner, name));
    }
    if (found.length === 0) {
      // The owner may be a module, or a kind of block as in Terraform's `var.region`.
      found = (await this.#definitionsOf(name)).filter(({ path, text }) =>
        `${path} ${text.slice(0, text.lastIndexOf(name))}`.includes(owner ?? "")
      );
    }
    if (found.length > 0) return found;
    const related = await this.index.search(symbol, { signal: this.signal });
    const files = [...related, ...this.index.workspace.lastListed().slice(0, 300)];
    const paths = files.map(({ path }) => path).filter((path) => this.#isCode(path));
    const names = await this.#collect(paths, ({ defined }) => [...defined.keys()]);
    const choices = nearest(name, names).join(", ");
    throw new Failure(`No definition of ${symbol} was found.${choices && ` Nearest: ${choices}`}`);
  }

  /** The innermost definition that holds a line, if there is one. */
  async around(path: string, line: number): Promise<Defined[]> {
    const holder = (await this.#file(path)).holders[line - 1];
    return holder ? [holder] : [];
  }

  callersOf(name: string, depth: number): Promise<Branch[]> {
    return this.#tree({ name }, depth, (called) => this.#usesOf(called.name));
  }

  calleesOf(from: Defined, depth: number): Promise<Branch[]> {
    return this.#tree(from, depth, (caller) => this.#calledBy(caller));
  }

  /** Breadth first, so that each name is followed from where it is nearest to the root. */
  async #tree<From extends { name: string }>(
    root: From,
    depth: number,
    sitesOf: (from: From) => Promise<(From & Site)[]>,
  ): Promise<Branch[]> {
    const followed = new Set([""]);
    const top: Branch[] = [];
    const queue = [{ from: root, branches: top, level: 1 }];
    for (const { from, branches, level } of queue) {
      if (followed.has(from.name)) continue;
      if (followed.size > MAX_FOLLOWED) {
        this.isCut = true;
        break;
      }
      followed.add(from.name);
      for (const site of await sitesOf(from)) {
        const next: Branch[] = [];
        branches.push({ ...site, next });
        if (level < depth) queue.push({ from: site, branches: next, level: level + 1 });
      }
    }
    return top;
  }

  #usesOf(name: string): Promise<Site[]> {
    const paths = this.#filesWith(wholeTerm(name.split(/[.:-]/).at(-1)!));
    return this.#collect(paths, (file) => usesIn(file, name));
  }

  async #calledBy(from: Defined): Promise<Defined[]> {
    const { code, defined, language } = await this.#file(from.path);
    const body = code.slice(from.line - 1, from.end_line)
      .filter((line) => line.length <= MAX_CODE_LINE).join("\n");
    const patterns = language?.hasBareCalls ? [/[\w:.-]+/g, /\w[\w-]*/g] : [CALLED_NAME];
    const called = new Set(patterns.flatMap((pattern) => body.match(pattern) ?? []));
    called.delete(from.name);
    const callees: Defined[] = [];
    let lookedUp = 0;
    for (const name of called) {
      const local = defined.get(name);
      if (local) callees.push(local[0]);
      else if (lookedUp++ >= MAX_LOOKED_UP) this.isCut = true;
      else callees.push(...await this.#elsewhere(name, from.path, language));
    }
    return callees;
  }

  /** The definition in another file that a call most likely means, unless too many could be meant. */
  async #elsewhere(name: string, from: string, language?: Language): Promise<Defined[]> {
    await pause(this.signal);
    const paths = this.index.filesWith(defining(name));
    if (paths.length > 10 * MAX_NAMESAKES) return [];
    const least = this.#weightOf(from);
    const candidates = this.#bestFirst(paths).filter((path) => this.#weightOf(path) >= least);
    const namesakes = await this.#collect(
      candidates,
      (file) => file.language === language && file.defined.get(name)?.slice(0, 1) || [],
    );
    return namesakes.length > MAX_NAMESAKES ? [] : namesakes.slice(0, 1);
  }

  #definitionsOf(name: string): Promise<Defined[]> {
    return this.#collect(this.#filesWith(defining(name)), (file) => file.defined.get(name) ?? []);
  }

  #filesWith(term: string): string[] {
    return this.#bestFirst(this.index.filesWith(term));
  }

  /** The product's code comes before tests and examples. */
  #bestFirst(paths: string[]): string[] {
    const byWeight = Map.groupBy(paths.filter((path) => this.#isCode(path)), this.#weightOf);
    return [...byWeight].sort(([a], [b]) => b - a).flatMap(([, alike]) => alike);
  }

  #isCode(path: string): boolean {
    return this.#scripts.has(path) || languageOf(path) !== undefined;
  }

  async #collect<T>(paths: string[], pick: (file: SourceFile) => T[]): Promise<T[]> {
    const picked: T[][] = [];
    for (const path of paths) picked.push(pick(await this.#file(path)));
    return picked.flat();
  }

  async #file(path: string): Promise<SourceFile> {
    await pause(this.signal);
    if (!this.#files.has(path)) {
      const lines = await this.index.workspace.readLines(path).catch((error) => {
        warn(`Not traced: ${messageOf(error)}`);
        return [];
      });
      this.#files.set(path, parse(path, lines));
    }
    return this.#files.get(path)!;
  }
}

function parse(path: string, lines: string[]): SourceFile {
  const language = languageOf(path, lines[0]);
  const code = codeOnly(path, lines);
  let next = lines.length + 1;
  const all = definitionsIn(path, lines).reverse().map(({ name, line }) => {
    const text = lines[line - 1];
    // A `#define` does not end a body, so each in a run of them would be read to the run's end.
    const endsAtNext = language?.isFlat || isInsideBody(text.trim());
    const limit = endsAtNext ? next - 1 : Infinity;
    let end_line = language?.isFlat ? limit : endOf(code, line, limit);
    while (end_line > line && !code[end_line - 1].trim()) end_line--;
    if (endsAtNext) next = line;
    return { name, path, line, text, end_line };
  }).reverse();
  const holders = new Array<Defined | undefined>(lines.length);
  for (const one of all) holders.fill(one, one.line - 1, one.end_line);
  return { path, language, lines, code, holders, defined: Map.groupBy(all, ({ name }) => name) };
}

/** The definitions of `name` that lie in `owner` or an `impl` of it, or have it as their receiver. */
function membersIn({ path, lines, defined }: SourceFile, owner: string, name: string): Defined[] {
  const type = String.raw`\b${RegExp.escape(owner)}\b(?:[<[].*[>\]])?`;
  const receiver = new RegExp(
    String.raw`${type}(?:\) |::?|\.|\.prototype\.)${RegExp.escape(name)}\b`,
  );
  const impl = new RegExp(
    String.raw`^\s*(?:unsafe )?impl(?:<.*>)? (?:.* for )?[&\w:]*${type}(?: for| where| ?\{|$)`,
  );
  const source = new Source(path, lines);
  const isOwner = (block: number): boolean =>
    source.nameAt(block) === owner || impl.test(source.text(block).slice(0, MAX_CODE_LINE));
  return (defined.get(name) ?? []).filter(({ line, text }) =>
    receiver.test(text) || source.blocksAround(line).some(isOwner)
  );
}

function usesIn({ path, language, lines, code, holders }: SourceFile, name: string): Site[] {
  const escaped = RegExp.escape(name);
  // `$` starts a JavaScript name, but elsewhere it reads a variable.
  const mention = `(?<![\\w${language?.hasBareCalls ? "" : "$"}])${escaped}(?![\\w$])`;
  // A plain word is too common to count unless it is called.
  const mustBeCalled = /^[a-z]+$/.test(name) && !language?.hasBareCalls;
  const use = new RegExp(mustBeCalled ? `${mention}(?:[!?]|${CALL})|[.:]${escaped}\\b` : mention);
  return code.flatMap((text, at) => {
    if (text.length > MAX_CODE_LINE || !use.test(text)) return [];
    const isItself = holders[at]?.name === name && holders[at].line === at + 1;
    if (isItself || nameIn(text, language?.imports)) return [];
    return { name: holders[at]?.name ?? "", path, line: at + 1, text: lines[at] };
  });
}
