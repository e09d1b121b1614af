/** A document's committed versions, and which of them wrote or reworded each of its citations. */
import { findCitations, type ParsedCitation } from "../citations/formats.ts";
import type { Span } from "../citations/references.ts";
import { sentencesIn } from "../citations/sentences.ts";
import type { Term } from "../citations/terms.ts";
import { splitLines } from "../system/text.ts";
import type { History } from "./history.ts";

/** A citation in one version of a document. */
export interface Occurrence extends ParsedCitation {
  /** Its sentence without the citations and link addresses, so that `--fix` rewords nothing. */
  sentence: string;
  terms: Term[];
}

/** The occurrences of one version, by their sentences. */
type Sentences = Map<string, Occurrence[]>;

interface Version {
  commit: string;
  path: string;
  parents: Version[];
  sentences?: Sentences;
}

export interface Origin {
  /** The commit that brought the citation in, and then each that reworded its sentence. */
  commits: string[];
  /** What the sentence cited before that, if only the citation was changed. */
  replaced?: { commit: string; citation: Occurrence };
}

export class Versions {
  readonly #current: Sentences;
  readonly #byStart: Map<number, Occurrence>;
  readonly #logs = new Map<string, Promise<Version[]>>();

  constructor(readonly history: History, readonly path: string, text: string) {
    this.#current = this.#parse(text, path);
    this.#byStart = new Map([...this.#current.values()].flat().map((one) => [one.span[0], one]));
  }

  citationAt([start]: Span): Occurrence | undefined {
    return this.#byStart.get(start);
  }

  /** Walks back as `git blame` does, but past rewordings. Undefined if it is not committed. */
  async originOf(citation: Occurrence): Promise<Origin | undefined> {
    const commits: string[] = [];
    let sentences = this.#current;
    let version: Version | undefined;
    while (true) {
      const earlier = [];
      for (const parent of await this.#parentsOf(version)) {
        parent.sentences ??= this.#parse(
          await this.history.textAt(parent.commit, parent.path),
          parent.path,
        );
        const match = counterpartOf(citation, sentences, parent.sentences);
        if (match) earlier.push({ parent, match });
      }
      const alike = earlier.filter(({ match }) => keyOf(match) === keyOf(citation));
      const unchanged = alike.find(({ match }) => match.sentence === citation.sentence);
      if (!unchanged) {
        if (!version) return undefined;
        commits.unshift(version.commit);
      }
      const next = unchanged ?? alike[0];
      if (!next) {
        const [old] = earlier;
        return { commits, replaced: old && { commit: old.parent.commit, citation: old.match } };
      }
      [version, citation, sentences] = [next.parent, next.match, next.parent.sentences!];
    }
  }

  /** Returns the versions just before this one, or before the work tree. It follows a renamed document. */
  async #parentsOf(version?: Version): Promise<Version[]> {
    if (version?.parents.length) return version.parents;
    const { commit = "", path = this.path } = version ?? {};
    return await this.#logs.getOrInsertComputed(`${commit}:${path}`, async () => {
      const start = await this.history.commitOf(commit ? `${commit}^` : "HEAD");
      if (!start) return [];
      const oldPath = (await this.history.compare(start, commit || undefined)).oldNames.get(path);
      return commit && !oldPath ? [] : await this.#lastVersion(start, oldPath ?? path);
    });
  }

  /** With `--parents`, git gives as a commit's parents the last ones that changed the file. */
  async #lastVersion(start: string, path: string): Promise<Version[]> {
    const { history } = this;
    const options = ["--no-follow", "--parents", "--topo-order", "--format=%H %P", start];
    const log = await history.git.run("log", ...options, "--", history.argumentFor(path));
    const versions = new Map<string, Version>();
    for (const row of splitLines(log).reverse()) {
      const [commit, ...parents] = row.trim().split(" ");
      const known = parents.flatMap((parent) => versions.get(parent) ?? []);
      versions.set(commit, { commit, path, parents: known });
    }
    return [...versions.values()].slice(-1);
  }

  #parse(text: string, path: string): Sentences {
    const prose = text.replace(/\r(?!\n)/g, "\n");
    const sentences = sentencesIn(prose, findCitations(prose, this.history.listed, [], path));
    const all = sentences.flatMap(({ text, citations, terms }) => {
      const sentence = text.replace(/\]\([^\s)]*\)|[\ue000\s]+/g, " ").replace(/ +/g, " ").trim();
      return citations.map((citation) => ({ ...citation, sentence, terms }));
    });
    return Map.groupBy(all, ({ sentence }) => sentence);
  }
}

/** A link's leading dots are left out, because they change when the document moves. */
function keyOf({ paths, isBare, start_line, end_line }: Occurrence): string {
  const path = isBare ? "" : paths.toSorted()[0].replace(/^(\.\.?\/)+/, "");
  return `${path}:${start_line}-${end_line}`;
}

/**
 * What stood in a citation's place in an earlier version. Position counts before numbers, because
 * after `a.ts:3,5` has become `a.ts:5,7`, the 5 is not the old one.
 */
function counterpartOf(one: Occurrence, now: Sentences, before: Sentences): Occurrence | undefined {
  const own = now.get(one.sentence)!;
  const old = before.get(one.sentence) ?? mostAlike(one, now, before);
  if (old.length === own.length) return old[own.indexOf(one)];
  return old.find((other) => keyOf(other) === keyOf(one));
}

/** Returns the citations of the removed sentence that shares the most words with this one. */
function mostAlike(one: Occurrence, now: Sentences, before: Sentences): Occurrence[] {
  const wordsOf = (all: Occurrence[]): Set<string> =>
    new Set([...all[0].sentence.match(/[\p{L}\d_]+/gu) ?? [], ...all.map(keyOf)]);
  const words = wordsOf(now.get(one.sentence)!);
  let best = { share: 0, citations: [] as Occurrence[] };
  for (const [sentence, citations] of before) {
    if (now.has(sentence)) continue;
    const others = wordsOf(citations);
    const share = words.intersection(others).size / words.union(others).size;
    if (share > best.share) best = { share, citations };
  }
  return best.citations;
}
