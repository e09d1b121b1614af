/** Checks documents: by their words as any text is checked, and then against git's history. */
import { relative } from "@std/path/posix/relative";
import { checkCitations } from "../../agent.ts";
import type { CodeIndex } from "../../rag.ts";
import { ExternalFiles } from "../citations/external.ts";
import {
  type CheckContext,
  type Checked,
  type Reference,
  referenceTo,
  type Span,
} from "../citations/references.ts";
import { Git, SHALLOW } from "../git/git.ts";
import { Failure, Unavailable } from "../system/errors.ts";
import { dirname, repositoryAround } from "../system/paths.ts";
import { count } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { driftOf, hasFileChanged, withDrift } from "./drift.ts";
import type { Drift } from "./follow.ts";
import { History } from "./history.ts";
import { commitsNamedIn, withoutIgnored } from "./markup.ts";
import { Versions } from "./versions.ts";

export interface Verified extends Checked {
  places: Place[];
  /** How many citations were not checked, because the text marks them as left out. */
  ignored: number;
}

/** One place where a text cites some lines, and the verdict on it. */
export interface Place {
  span: Span;
  reference: Reference;
  drift?: Drift;
}

export class Verifier {
  /** By the top of each repository, since a document may lie in a submodule. */
  readonly #histories = new Map<string | undefined, Promise<History | undefined>>();
  #topIndex?: CodeIndex;

  /** With `openTop`, a text in a sub-folder may cite the rest of the repository. */
  constructor(readonly context: CheckContext, readonly openTop?: (top: string) => CodeIndex) {}

  /** `document` is the text's path in the workspace. A text with none has no history. */
  async verify(text: string, document?: string): Promise<Verified> {
    const checked = await this.checkWords(text, document);
    const rest = withoutIgnored(text);
    const all = checked.references.flatMap((reference) =>
      reference.spans.map((span) => ({ span, reference }))
    );
    const places = all.filter(({ span }) => rest[span[0]] !== "\0");
    const sharingVerdict = Map.groupBy(places, ({ reference }) => reference);
    if (document && places.length > 0) {
      // Git can fail midway, as in a partial clone that lacks the old files.
      await this.#applyHistory(text, document, places).catch(warnOfNoHistory);
    }

    // Places that cite the same lines may have been written at different times, and so differ now.
    const references = [...sharingVerdict.values()].flatMap((group) => {
      const same = Map.groupBy(group, ({ reference: one }) => [one.support, one.reason].join());
      return [...same.values()]
        .map((places) => ({ ...places[0].reference, spans: places.map(({ span }) => span) }));
    });
    const unplaced = checked.unplaced.filter((written) => rest.includes(written));
    return { references, unplaced, places, ignored: all.length - places.length };
  }

  /** In a sub-folder, a text may give its paths from the repository's top. They are reported from here. */
  async checkWords(text: string, document?: string): Promise<Checked> {
    const here = await checkCitations(text, { ...this.context, document });
    const { root } = this.context.index.workspace;
    const top = repositoryAround(root) ?? root;
    const isMissing = ({ status }: Reference): boolean => status === "missing";
    if (top === root || !this.openTop || !here.references.some(isMissing)) return here;

    const fromTop = await checkCitations(text, {
      index: this.#topIndex ??= this.openTop(top),
      document: document && relative(top, `${root}/${document}`),
    });
    const found = byStart(fromTop.references.filter((one) => !isMissing(one)));
    const references = here.references.flatMap((one) => {
      if (!isMissing(one)) return one;
      return one.spans.map((span) => {
        const other = found.get(span[0]);
        const path = other ? relative(root, `${top}/${other.path}`) : one.path;
        return { ...other ?? one, path, spans: [span] };
      });
    });
    return { ...here, references };
  }

  /** Replaces the verdict of each place whose lines are not what they were when it was written. */
  async #applyHistory(text: string, document: string, places: Place[]): Promise<void> {
    const history = await this.#historyOf(document);
    const versions = history && new Versions(history, document, text);
    const commitAt = commitsNamedIn(text);
    const external = new ExternalFiles(this.context.index.workspace);
    let leftAlone = 0;
    for (const place of places) {
      const { span, reference } = place;
      const named = commitAt(span);
      if (!history && named) {
        place.reference = referenceTo(reference, "external", reference.origin);
        leftAlone++;
      }
      const citation = versions?.citationAt(span);
      // A foreign-looking path may be a deleted file of ours, but a link says where it leads.
      if (!history || !citation || (citation.url && external.reasonFor(citation))) continue;

      const commit = named && await history.commitOf(named);
      if (commit) {
        if (!await hasFileChanged(history, commit, citation, reference)) continue;
        place.reference = referenceTo(reference, "exists", reference.origin);
        leftAlone++;
        continue;
      }
      // No reader can look up a commit that the repository lacks, so naming one excuses nothing.
      if (named) {
        warn(
          `${document} names commit ${named}, which this repository lacks, so it is checked ` +
            "against today's code. Correct the hash, or list the document in verify_ignore.",
        );
      }
      const drift = await driftOf(versions!, citation, reference);
      // A model that calls the MCP tool must learn nothing of files above the workspace.
      const isOutside = [drift?.from, drift?.to].some((lines) => lines?.path.startsWith("../"));
      if (!drift || (isOutside && !this.openTop)) continue;
      place.drift = drift;
      place.reference = withDrift(reference, drift);
    }
    if (leftAlone === 0) return;
    const citations = count(leftAlone, "citation");
    warn(`${document} describes an earlier commit, so ibid left ${citations} unchecked.`);
  }

  /** Warns once and returns undefined if the document's repository has no history to use. */
  #historyOf(document: string): Promise<History | undefined> {
    const { index: { workspace }, signal } = this.context;
    const top = repositoryAround(dirname(`${workspace.root}/${document}`));
    const open = async (): Promise<History> => {
      const git = await Git.holding(workspace, document, signal).catch((error) => {
        if (top || error instanceof Unavailable) throw error;
        throw new Failure("Run ibid in a clone of the git repository.");
      });
      if (git.isShallow) throw new Failure(SHALLOW);
      return new History(git);
    };
    return this.#histories.getOrInsertComputed(top, () => open().catch(warnOfNoHistory));
  }
}

function warnOfNoHistory(error: unknown): undefined {
  if (!(error instanceof Failure)) throw error;
  warn(`History was not used, so lines that have moved may go unnoticed. ${error.message}`);
}

/** Maps the offset at which each citation starts to its reference. */
export function byStart(references: Reference[]): Map<number, Reference> {
  return new Map(references.flatMap((one) => one.spans.map(([start]) => [start, one])));
}
