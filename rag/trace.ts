/** Follows a symbol to its callers and callees. It goes by names, so namesakes are mixed up. */
import { attempt, Failure } from "../workspace/errors.ts";
import { nearest } from "../workspace/nearest.ts";
import { splitLines } from "../workspace/text.ts";
import { defining } from "./fields.ts";
import type { CodeIndex } from "./index.ts";
import { kindWeigher } from "./kinds.ts";
import { languageOf, nameIn } from "./languages.ts";
import { definitionsIn, endOf, isComment, MAX_CODE_LINE } from "./symbols.ts";
import { wholeTerm } from "./words.ts";

/** A name that more files define says too little about which of them is called. */
const MAX_NAMESAKES = 3;
/** After following this many names, a trace goes no deeper. */
const MAX_FOLLOWED = 60;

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

export class Tracer {
  readonly #files = new Map<string, { lines: string[]; defined: Defined[] }>();
  readonly #weightOf = kindWeigher("");

  constructor(readonly index: CodeIndex) {
    index.refresh();
  }

  /** The definitions of `run`, `Server.run` or `Server::run`. If there are none, it says so. */
  async find(symbol: string): Promise<Defined[]> {
    const [name = "", owner] = symbol.replace(/\(\)$/, "").split(/\.|::|(?<=\w)#/).reverse();
    const found = this.#definitionsOf(name).filter(({ path, line, text }) => {
      const holds = (outer: Defined): boolean => outer.line < line && line <= outer.end_line;
      const owners = this.#file(path).defined.filter(holds).map((outer) => outer.name);
      return !owner || owners.includes(owner) || `${path} ${text}`.includes(owner);
    });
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
    return this.#file(path).defined.filter((one) => one.line <= line && line <= one.end_line).slice(
      -1,
    );
  }

  callers(name: string, depth: number, followed = new Set([name])): Branch[] {
    const mention = new RegExp(`(?<![\\w$])${RegExp.escape(name)}(?![\\w$])`);
    // A plain word is too common to count unless it is called.
    const use = /^[a-z]+$/.test(name)
      ? new RegExp(`${mention.source}[(!?]|[.:]${name}\\b`)
      : mention;
    const sites = this.#filesWith(wholeTerm(name)).flatMap((path) => {
      const { lines, defined } = this.#file(path);
      return lines.flatMap((text, at) => {
        if (text.length > MAX_CODE_LINE || !use.test(text) || isComment(text)) return [];
        const inside = defined.findLast(({ line, end_line }) => line <= at + 1 && at < end_line);
        const isItself = inside?.name === name && inside.line === at + 1;
        if (isItself || nameIn(text, languageOf(path)!.imports)) return [];
        return { name: inside?.name ?? "", path, line: at + 1, text };
      });
    });
    return this.#follow(
      sites,
      depth,
      followed,
      ({ name }) => this.callers(name, depth - 1, followed),
    );
  }

  callees(from: Defined, depth: number, followed = new Set([from.name])): Branch[] {
    const body = this.#file(from.path).lines.slice(from.line - 1, from.end_line)
      .filter((line) => line.length <= MAX_CODE_LINE && !isComment(line)).join("\n");
    const called = new Set(body.match(/[A-Za-z_$][\w$]*(?=!?\()/g));
    called.delete(from.name);
    const sites = [...called].flatMap((name) => {
      const local = this.#file(from.path).defined.find((defined) => defined.name === name);
      if (local) return local;
      if (this.index.filesWith(defining(name)).length > 10 * MAX_NAMESAKES) return [];
      const namesakes = this.#definitionsOf(name).filter(({ path }) => {
        return languageOf(path) === languageOf(from.path) &&
          this.#weightOf(path) >= this.#weightOf(from.path);
      });
      return new Set(namesakes.map(({ path }) => path)).size > MAX_NAMESAKES
        ? []
        : namesakes.slice(0, 1);
    });
    return this.#follow(sites, depth, followed, (site) => this.callees(site, depth - 1, followed));
  }

  #follow<T extends Site>(
    sites: T[],
    depth: number,
    followed: Set<string>,
    next: (site: T) => Branch[],
  ): Branch[] {
    return sites.map((site) => {
      const goesOn = depth > 1 && site.name && !followed.has(site.name) &&
        followed.size < MAX_FOLLOWED;
      if (goesOn) followed.add(site.name);
      return { ...site, next: goesOn ? next(site) : [] };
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

  #file(path: string): { lines: string[]; defined: Defined[] } {
    if (!this.#files.has(path)) {
      const lines = splitLines(attempt(() => this.index.workspace.readText(path)) ?? "");
      const defined = definitionsIn(path, lines).map(({ name, line }) => {
        return { name, path, line, text: lines[line - 1], end_line: endOf(lines, line) };
      });
      this.#files.set(path, { lines, defined });
    }
    return this.#files.get(path)!;
  }
}
