/** Which files a model may open. What git ignores is hidden from it, unless the user allows it. */
import type { Seen } from "../citations/seen.ts";
import { attempt, Failure } from "../system/errors.ts";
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

  /** A path counts, and so does its end from any folder on, unless that is a plain word. */
  #isNamed(path: string): boolean {
    const ends = path.split("/").map((_, at, names) => names.slice(at).join("/"));
    const names = ends.filter((end) => /[./]/.test(end)).map(RegExp.escape);
    const choices = [...names, `(?<=[@"\`])${RegExp.escape(path)}`].join("|");
    const mention = new RegExp(`(?<![\\w./-])(?:\\./)?(?:${choices})(?![\\w/-]|\\.\\w)`);
    const absolute = `${this.workspace.root}/${path}`;
    return this.questions.some((question) => mention.test(question) || question.includes(absolute));
  }
}
