/** A repository as the rest of ibid reads it: its files within the boundary, and its documents as text. */
import { Boundary } from "./boundary.ts";
import { Documents } from "./documents/documents.ts";

export class Workspace extends Boundary {
  readonly documents: Documents = new Documents(this);

  /** The lines that a citation counts: a document's are those of its conversion. */
  async readLines(path: string, signal?: AbortSignal): Promise<string[]> {
    return await this.documents.readLines(this.file(path).path, signal);
  }
}
