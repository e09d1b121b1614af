/** Which files a model may open. What git ignores is hidden from it, unless the user allows it. */
import type { Seen } from "../citations/seen.ts";
import { attempt, Failure } from "../system/errors.ts";
import { escapeControlCharacters, hasControlCharacter } from "../workspace/names.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Approver, requireApproval } from "./approval.ts";

export class Access {
  readonly #approved = new Set<string>();

  /** `questions` are the user's own words. A file in `seen` was allowed before, or was written by the model. */
  constructor(
    readonly workspace: Workspace,
    readonly questions: string[] = [],
    readonly seen?: Seen,
    readonly approve?: Approver,
  ) {}

  allows(path: string): boolean {
    const cause = this.workspace.hiddenBy(path);
    if (cause !== "git") return cause === undefined;
    return this.#approved.has(path) || Boolean(this.seen?.files.has(path)) || this.#isNamed(path);
  }

  /** Throws the reason unless the model may open what it has named. The user is asked if need be. */
  async admit(named: string): Promise<void> {
    const path = attempt(() => this.workspace.locate(named));
    if (path === undefined || this.allows(path)) return;
    if (hasControlCharacter(path)) {
      const name = escapeControlCharacters(path);
      throw new Failure(`${name} has a control character in its name. Rename it to open it.`);
    }
    this.workspace.refuseIfHidden(path);
    const isInWorktree = this.workspace.omissionOf(path)?.reason === "worktree";
    const cause = isInWorktree ? "lies in another worktree" : "is ignored by git";
    if (!this.approve) {
      throw new Failure(`${path} ${cause}, so it is hidden unless the user names it.`);
    }
    const action = `Show the model ${path}, which ${cause}`;
    await requireApproval(this.approve, { kind: "file", action });
    this.#approved.add(path);
  }

  /**
   * Whether the user has named the file: by its whole path, or by an end such as `b/c.ts` that fits
   * no other file. A name with no dot or slash counts only after `@` or a quote.
   */
  #isNamed(path: string): boolean {
    const isMentioned = (pattern: string): boolean => {
      const mention = new RegExp(`${pattern}(?![\\w/-]|\\.\\w)`);
      return this.questions.some((question) => mention.test(question));
    };
    const start = "(?<![\\w./-])";
    const wholeStart = /[./]/.test(path) ? `${start}(?:\\./)?` : '[@"`]';
    if (isMentioned(wholeStart + RegExp.escape(path))) return true;
    if (isMentioned(RegExp.escape(`${this.workspace.root}/${path}`))) return true;
    const ends = path.split("/").map((_, at, names) => names.slice(at).join("/")).slice(1);
    return ends.some((end) =>
      /[./]/.test(end) && isMentioned(start + RegExp.escape(end)) && !this.#isAmbiguous(path, end)
    );
  }

  /** Whether another file's path has the same `end`. Ignored folders are looked into only at their top. */
  #isAmbiguous(path: string, end: string): boolean {
    const { workspace } = this;
    const ignored = workspace.omissions().filter(({ reason }) => reason === "ignored");
    const known = [...workspace.lastListed(), ...ignored].map((file) => file.path);
    const possible = [end, ...ignored.map((folder) => `${folder.path}/${end}`)];
    return [...known, ...possible].some((other) =>
      other !== path && `/${other}`.endsWith(`/${end}`) && workspace.has(other)
    );
  }
}
