/** Setting ibid up, and looking after what it stores. */
import type { Extra } from "../../extra.ts";

export const setup: Extra = {
  commands: {
    config: {
      usage: "[set] [KEY] [VALUE]",
      summary: "choose a provider and a model, or save one setting",
      group: "Manage",
      fixesSettings: true,
      run: async (invocation) => (await import("../../src/cli/config.ts")).config(invocation),
    },
    models: {
      usage: "",
      summary: "the provider's models",
      group: "Manage",
      run: async (invocation) => (await import("../../src/cli/config.ts")).models(invocation),
    },
    index: {
      usage: "",
      summary: "build or refresh the index; every search does this anyway",
      group: "Manage",
      flags: { documents: { summary: "search documents too, from now on" } },
      run: async (invocation) => (await import("../../src/cli/status.ts")).index(invocation),
    },
    status: {
      usage: "",
      summary: "statistics, settings, what is left out, and granted abilities",
      group: "Manage",
      run: async (invocation) => (await import("../../src/cli/status.ts")).status(invocation),
    },
    clean: {
      usage: "",
      summary: "delete the index, and nothing else",
      group: "Manage",
      run: async (invocation) => (await import("../../src/cli/status.ts")).clean(invocation),
    },
  },
};
