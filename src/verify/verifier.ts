/** Checks documents: by their words as any text is checked, and then against git's history. */
import { relative } from "@std/path/posix/relative";
import { checkCitations } from "../../agent.ts";
import type { CodeIndex } from "../../rag.ts";
import type { CheckContext, Checked, Reference, Span } from "../citations/references.ts";
import { countBelow } from "../citations/term_index.ts";
import { Git, SHALLOW } from "../git/git.ts";
import { attempt, Failure, Unavailable } from "../system/errors.ts";
import { dirname, repositoryAround } from "../system/paths.ts";
import { warn } from "../system/warnings.ts";
import { driftOf, withDrift } from "./drift.ts";
import type { Drift } from "./follow.ts";
import { History } from "./history.ts";
import { Versions } from "./versions.ts";

const IGNORED =
  /^[ \t]*<!-- ibid-ignore-start -->[^]*?(?:^[ \t]*<!-- ibid-ignore-end -->|$(?![^]))/gm;
/** An address that names a commit or a version, with the text of its link. */
const PERMALINK =
  /(?:\[[^[\]\n]*\]\()?https?:\/\/[^\s)]*?\/(?:blob|blame|tree)\/(?:[\da-f]{7,}|v?\d+\.\d[^/\s]*)\/[^\s)]*/g;

export interface Verified extends Checked {
  /** What became of each citation that is out of date, by its span. */
  drifts: Map<Span, Drift>;
  /** How many citations were not checked, because the text marks them as left out. */
  ignored: number;
}

export class Verifier {
  /** By the top of each repository, since a document may lie in a submodule. */
  readonly #histories = new Map<string | undefined, Promise<History>>();
  #topIndex?: CodeIndex;

  /** With `openTop`, a text in a sub-folder may cite the rest of the repository. */
  constructor(readonly context: CheckContext, readonly openTop?: (top: string) => CodeIndex) {}

  /** `document` is the text's path in the workspace. A text with none has no history. */
  async verify(text: string, document?: string): Promise<Verified> {
    const checked = await this.checkWords(text, document);
    const blank = (part: string): string => "\0".repeat(part.length);
    const rest = text.replace(IGNORED, blank);
    const placed = checked.references.flatMap((one) => one.spans.map((span) => ({ one, span })));
    const kept = placed.filter(({ span }) => rest[span[0]] !== "\0");
    const unpinned = rest.replace(PERMALINK, blank);
    const followed = kept.filter(({ span }) => unpinned[span[0]] !== "\0");
    const drifts = document && followed.length > 0
      ? await this.#driftsIn(text, document, followed)
      : new Map();

    // Places that cite the same lines may have been written at different times.
    const references = [...Map.groupBy(kept, ({ one }) => one)].flatMap(([one, places]) => {
      const judged = places.map(({ span }) => {
        return { ...drifts.has(span) ? withDrift(one, drifts.get(span)) : one, spans: [span] };
      });
      return [...Map.groupBy(judged, ({ reason }) => reason).values()]
        .map((same) => ({ ...same[0], spans: same.flatMap(({ spans }) => spans) }));
    });
    const unplaced = checked.unplaced.filter((written) => rest.includes(written));
    return { references, unplaced, drifts, ignored: placed.length - kept.length };
  }

  /** In a sub-folder, a text may give its paths from the repository's top. They are reported from here. */
  async checkWords(text: string, document?: string): Promise<Checked> {
    const here = await checkCitations(text, { ...this.context, document });
    const { root } = this.context.index.workspace;
    const top = repositoryAround(root) ?? root;
    const isFromTop = ({ path, status }: Reference): boolean =>
      status === "missing" &&
      [top, root].some((base) => attempt(() => Deno.statSync(`${base}/${path}`)));
    if (top === root || !this.openTop || !here.references.some(isFromTop)) return here;

    const { references } = await checkCitations(text, {
      index: this.#topIndex ??= this.openTop(top),
      document: document && relative(top, `${root}/${document}`),
    });
    const starts = new Set(
      here.references.filter(isFromTop).flatMap(({ spans }) => spans.map(([start]) => start)),
    );
    const retried = references.filter(({ spans }) => spans.some(([start]) => starts.has(start)))
      .map((one) => ({ ...one, path: relative(root, `${top}/${one.path}`) }));
    const all = [...here.references.filter((one) => !isFromTop(one)), ...retried];
    return { ...here, references: all.sort((a, b) => a.spans[0][0] - b.spans[0][0]) };
  }

  async #driftsIn(
    text: string,
    document: string,
    places: { one: Reference; span: Span }[],
  ): Promise<Map<Span, Drift>> {
    const drifts = new Map<Span, Drift>();
    try {
      const versions = new Versions(await this.#historyOf(document), document, text);
      const citations = new Map(versions.citations.map((one) => [one.span[0], one]));
      for (const { one, span } of places) {
        const citation = citations.get(span[0]);
        const drift = citation && await driftOf(versions, citation, one);
        // Only the user's own command may tell of files above the workspace.
        const isOutside = [drift?.from, drift?.to].some((place) => place?.path.startsWith("../"));
        if (drift && (this.openTop || !isOutside)) drifts.set(span, drift);
      }
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      warn(`History was not used, so lines that have moved may go unnoticed. ${error.message}`);
    }
    return drifts;
  }

  #historyOf(document: string): Promise<History> {
    const { index: { workspace }, signal } = this.context;
    const top = repositoryAround(dirname(`${workspace.root}/${document}`));
    return this.#histories.getOrInsertComputed(top, async () => {
      const git = await Git.holding(workspace, document, signal).catch((error) => {
        if (top || error instanceof Unavailable) throw error;
        throw new Failure("Run ibid in a clone of the git repository.");
      });
      if (git.isShallow) throw new Failure(SHALLOW);
      return new History(git);
    });
  }
}

/** The line of the text on which each span starts. */
export function linesOf(text: string): (spans: Span[]) => number[] {
  const ends = [...text.matchAll(/\n|\r(?!\n)/g)].map(({ index }) => index);
  return (spans) => [...new Set(spans.map(([start]) => countBelow(ends, start) + 1))];
}
