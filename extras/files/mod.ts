/** `write_file`, `move_file` and `delete_file`, which are approved, limited and undone like any edit. */
import type { Extra } from "../../extra.ts";

export const files: Extra = {
  tools: async ({ editor }) =>
    editor ? (await import("../../src/tools/files.ts")).fileTools(editor) : [],
};
