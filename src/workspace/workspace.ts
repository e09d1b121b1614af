/** A repository as the rest of ibid reads it: its files within the boundary, and its documents as text. */
import type { Settings } from "../settings/shape.ts";
import { Boundary } from "./boundary.ts";
import { Documents } from "./documents/documents.ts";

export class Workspace extends Boundary {
  readonly documents: Documents;
  #masked?: Workspace;

  constructor(folder: string, settings: Settings, outer?: Boundary, unmasked?: Workspace) {
    super(folder, settings, outer, unmasked);
    this.documents = new Documents(this, unmasked?.documents.texts);
  }

  /** The workspace as a model sees it. Each file is masked whole, before any line is numbered or cut. */
  get masked(): Workspace {
    if (this.isMasked || !this.settings.mask_secrets) return this;
    return this.#masked ??= new Workspace(this.root, this.settings, this.outer, this);
  }

  /** The lines that a citation counts: a document's are those of its conversion. */
  async readLines(path: string, signal?: AbortSignal): Promise<string[]> {
    return await this.documents.readLines(this.file(path).path, signal);
  }
}
