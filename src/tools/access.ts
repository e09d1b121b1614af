/** Which files a model may open. What git ignores is hidden from it, unless the user allows it. */
import type { Seen } from "../citations/seen.ts";
import { attempt, Failure } from "../system/errors.ts";
import { escapeControlCharacters, hasControlCharacter } from "../workspace/names.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type Approver, requireApproval } from "./approval.ts";

export class Access {
  readonly #approved = new Set<string>();

  /** `questions` are the user's own words. What the model has `seen` was allowed before, or is its own. */
  constructor(
    readonly workspace: Workspace,
    readonly questions: string[] = [],
    readonly seen?: Seen,
    readonly approve?: Approver,
  ) {}

  allows(path: string): boolean {
    const hider = this.workspace.hiddenBy(path);
    if (hider !== "git") return hider === undefined;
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
   * The whole path counts, and so does its end from any folder on, unless that end could mean another
   * file. A plain word counts only after `@` or a quote.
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
      /[./]/.test(end) && isMentioned(start + RegExp.escape(end)) && !this.#hasNamesake(path, end)
    );
  }

  /** Whether another file's path has the same `end`. Ignored folders are looked into only at their top. */
  #hasNamesake(path: string, end: string): boolean {
    const { workspace } = this;
    const ignored = workspace.omissions().filter(({ reason }) => reason === "ignored");
    const known = [...workspace.lastListed(), ...ignored].map((file) => file.path);
    const possible = [end, ...ignored.map((folder) => `${folder.path}/${end}`)];
    return [...known, ...possible].some((other) =>
      other !== path && `/${other}`.endsWith(`/${end}`) && workspace.has(other)
    );
  }
}
