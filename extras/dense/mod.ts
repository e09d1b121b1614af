/** Search by meaning, where the `embedding` setting names a server for it. */
import type { Extra } from "../../extra.ts";
import type { Ranking } from "../../src/rag/code_index.ts";

export const dense: Extra = {
  open(index): void {
    const { embedding } = index.workspace.settings;
    if (!embedding) return;
    let search: Promise<Ranking> | undefined;
    const load = (): Promise<Ranking> =>
      search ??= import("../../src/rag/dense/client.ts").then(({ denseSearchOrPlain }) =>
        denseSearchOrPlain(index, embedding)
      );
    index.ranking = {
      rank: async (...args) => (await load()).rank(...args),
      update: async (...args) => (await load()).update(...args),
    };
  },
};
