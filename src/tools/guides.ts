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
  readonly #sent = new Set<string>();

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

  /** The guides between the root and a file, unless this turn has sent them. */
  onWayTo(path: string): string {
    const folders = foldersAbove(attempt(() => this.workspace.locate(path)) ?? "").slice(1);
    const unsent = folders.filter((folder) => !this.#sent.has(folder));
    for (const folder of unsent) this.#sent.add(folder);
    return unsent.map((folder) => this.#guideIn(this.workspace, folder, folder)).filter(Boolean)
      .join("\n\n");
  }

  #guideIn(boundary: Boundary, folder: string, label: string): string {
    const held = attempt(() => [...Deno.readDirSync(`${boundary.root}/${folder}`)]) ?? [];
    const name = NAMES.flatMap((wanted) =>
      held.filter(({ name }) => name.toLowerCase() === wanted.toLowerCase())
    )
      .find(({ name }) =>
        boundary.has(folder + name) && !boundary.hiddenBy(boundary.locate(folder + name))
      )?.name;
    if (!name) return "";
    try {
      const lines = splitLines(this.workspace.mask(boundary.readText(folder + name)));
      if (lines.length === 0) return "";
      const excerpt = this.fit(formatExcerpt(excerptOf(label + name, lines, 1, lines.length)));
      return fill(guidePrompt, { excerpt });
    } catch (error) {
      warn(`Going on without the repository's guide. ${messageOf(error)}`);
      return "";
    }
  }
}

/** The folders that hold `path`, the root first, each with its slash. */
function foldersAbove(path: string): string[] {
  return ["", ...[...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index + 1))];
}
