/** Recognises citations of another repository or of a fixed commit, which cannot be checked here. */
import { repositoryAround } from "../system/paths.ts";
import { entriesOf } from "../workspace/git_config.ts";
import { Repository } from "../workspace/repository.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ParsedCitation } from "./formats.ts";

/** The repository's name, and the branch, tag or commit, in the web address of a file. */
const NAME_AND_REF = /([^/]+)(?:\/-)?\/(?:blob|blame|tree)\/([^/]+)/;
const COMMIT_OR_VERSION = /^(?:[\da-f]{7,64}$|v?\d+\.\d+(?!\.x))/i;
const OUTSIDE = /^(?:\.\.|~)\/|\b(?:node_modules|site-packages)\//;
/** Any project may have these folders, so a path that starts with one names no other project. */
const USUAL_FOLDERS = "src source lib app apps pkg packages internal cmd test tests docs scripts";

export class ExternalFiles {
  /** The name of every file and folder, in lower case. */
  #names?: Set<string>;
  #remotes?: string[];
  readonly #top: string;

  constructor(readonly workspace: Workspace) {
    this.#top = repositoryAround(workspace.root) ?? workspace.root;
  }

  /** Why a citation is external, or undefined if it may be of this repository as it is now. */
  reasonFor({ paths: [path], url }: ParsedCitation): string | undefined {
    if (!url) {
      return path && this.#isForeign(path) ? "it seems to be of another repository" : undefined;
    }
    const [, name, ref] = url.match(NAME_AND_REF) ?? [];
    if (!name || !this.#isCalled(name)) return "it links to another repository";
    if (COMMIT_OR_VERSION.test(ref)) return `it links to the code as of ${ref}`;
  }

  /** Whether neither a path's first folder nor its file name is known here. A made-up or renamed path keeps one of them. */
  #isForeign(path: string): boolean {
    const { workspace, workspace: { root } } = this;
    // In a sub-folder, no path counts as foreign, since the rest of the repository is not listed.
    if (this.#top !== root || !path.includes("/") || workspace.has(path)) return false;
    if (OUTSIDE.test(path)) return true;
    this.#names ??= new Set([
      ...USUAL_FOLDERS.split(" "),
      root.toLowerCase().split("/").at(-1)!,
      ...workspace.lastListed().flatMap(({ path }) => path.toLowerCase().split("/")),
    ]);
    const parts = path.toLowerCase().split("/");
    // An absolute path starts in the writer's own folders, so only its last folder is compared.
    const names = parts[0] ? [parts[0], parts.at(-1)!] : [parts.at(-2)!];
    return !names.some((name) => name === "" || this.#names!.has(name));
  }

  /** Whether the repository's folder or one of its remotes has this name. A fork keeps the name. */
  #isCalled(name: string): boolean {
    this.#remotes ??= entriesOf(`${new Repository(this.#top).common}/config`)
      .filter(([key]) => /^remote\..*\.url$/.test(key)).map(([, url]) => url);
    const ending = new RegExp(`/${RegExp.escape(name)}(?:\\.git)?/?$`, "i");
    return [this.#top, ...this.#remotes].some((address) => ending.test(address));
  }
}
