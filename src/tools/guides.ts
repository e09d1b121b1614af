/** The repository's guides for agents. Each holds for its folder and all below it, so they add up. */
import guidePrompt from "../../prompts/guide.md" with { type: "text" };
import { attempt, messageOf } from "../system/errors.ts";
import { formatExcerpt } from "../system/excerpts.ts";
import { repositoryAround } from "../system/paths.ts";
import { fill, splitLines } from "../system/text.ts";
import { warn } from "../system/warnings.ts";
import { Boundary } from "../workspace/boundary.ts";
import { excerptOf } from "../workspace/pages.ts";
import type { Workspace } from "../workspace/workspace.ts";

const NAMES = ["AGENTS.md", "CLAUDE.md"];

export class Guides {
  /** The folders whose guides were sent. `ofRoot` sends the root's, which is "" or "/". */
  readonly #sent = new Set(["", "/"]);

  /** `fit` cuts a guide to its share of a request. */
  constructor(readonly workspace: Workspace, readonly fit: (excerpt: string) => string) {}

  /** The guides of the workspace, and of the folders above it in its repository, the outermost first. */
  ofRoot(): string {
    const { workspace, workspace: { root, settings } } = this;
    const top = repositoryAround(root) ?? root;
    const outer = top === root
      ? undefined
      : attempt(() => new Boundary(top, { ...settings, ignore: [] }));
    const above = outer ? foldersAbove(root.slice(top.length + 1)) : [];
    const label = (at: number): string => "../".repeat(above.length - at);
    const guides = above.map((folder, at) => this.#guideIn(outer!, folder, label(at)));
    return [...guides, this.#guideIn(workspace, "", "")].filter(Boolean).join("\n\n");
  }

  /** The guides on the way from the root to some files or folders, unless this turn has sent them. */
  onWayTo(...paths: string[]): string {
    const { workspace } = this;
    // A path that is refused has no guide, and the code that opens it reports the refusal.
    const real = paths.flatMap((path) =>
      attempt(() => workspace.locate(path) + (workspace.isFolder(path) ? "/" : "")) ?? []
    );
    const unsent = new Set(real.flatMap(foldersAbove)).difference(this.#sent);
    for (const folder of unsent) this.#sent.add(folder);
    return [...unsent].map((folder) => this.#guideIn(workspace, folder, folder)).filter(Boolean)
      .join("\n\n");
  }

  /** Returns a folder's first guide that may be sent. `label` is the folder as the model names it. */
  #guideIn(boundary: Boundary, folder: string, label: string): string {
    const entries = attempt(() => [...Deno.readDirSync(`${boundary.root}/${folder}`)]) ?? [];
    const guides = NAMES.flatMap((wanted) =>
      entries.filter(({ name }) => name.toLowerCase() === wanted.toLowerCase())
    );
    for (const { name } of guides) {
      try {
        const hiddenBy = boundary.hiddenBy(boundary.locate(folder + name));
        if (hiddenBy === "git") {
          const advice = `To send it, add "!${name}" to the ignore setting.`;
          warn(`${label}${name} is ignored by git, so it is not sent as a guide. ${advice}`);
        }
        if (hiddenBy) continue;
        const lines = splitLines(this.workspace.mask(boundary.readText(folder + name)));
        if (lines.length === 0) return "";
        const excerpt = this.fit(formatExcerpt(excerptOf(label + name, lines, 1, lines.length)));
        return fill(guidePrompt, { excerpt });
      } catch (error) {
        warn(`Going on without the repository's guide. ${messageOf(error)}`);
      }
    }
    return "";
  }
}

/** The folders that hold `path`, the root first, each with its slash. */
function foldersAbove(path: string): string[] {
  return ["", ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))];
}
