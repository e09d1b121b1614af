/** PDF, Office files, images and data files, read through the programs that `converters` names. */
import type { Extra } from "../../extra.ts";
import { ConvertedDocuments } from "../../src/workspace/documents/documents.ts";

export const documents: Extra = {
  open({ workspace }): void {
    workspace.documents = new ConvertedDocuments(workspace);
  },
};
