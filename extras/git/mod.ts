/** What git knows: the `history` tool, and the review of changes. */
import type { Extra } from "../../extra.ts";
import type { HistoryRequest } from "../../src/git/history.ts";
import { attempt } from "../../src/system/errors.ts";
import { granted } from "../../src/system/permissions.ts";
import type { Tool } from "../../src/tools/tool.ts";
import { repositoryAround } from "../../src/workspace/git_view.ts";

const history: Tool<HistoryRequest> = {
  name: "history",
  description: "Read git history: recent commits, of a path if given. With path and lines, the " +
    "commits that changed those lines, and why. With revision, the diff of a commit or of a..b.",
  parameters: {
    path: { type: "string", optional: true },
    start_line: { type: "integer", optional: true },
    end_line: { type: "integer", optional: true },
    revision: { type: "string", optional: true },
    offset: { type: "integer", optional: true },
  },
  run: async (request, context) =>
    (await import("../../src/git/history.ts")).readHistory(request, context),
};

export const git: Extra = {
  commands: {
    review: {
      usage: "[REVISION|FILE...|-]",
      summary: "faults in your changes, a commit, a range, a file or a piped diff",
      group: "Skills",
      flags: { staged: { summary: "review what is staged" } },
      takesTurn: true,
      inChat: true,
      run: async (invocation) => (await import("../../src/cli/review.ts")).review(invocation),
    },
  },
  async tools({ index: { workspace }, signal }): Promise<Tool[]> {
    // Starting git takes time, so it is not asked where there is plainly no repository.
    const hasNone = granted({ name: "read" }) && !repositoryAround(workspace.root);
    if (hasNone || !mayRunGit()) return [];
    const { Git } = await import("../../src/git/git.ts");
    return await Git.open(workspace, signal).then(() => [history], () => []);
  },
  get mcpTools(): Tool[] {
    return mayRunGit() ? [history] : [];
  },
};

function mayRunGit(): boolean {
  return attempt(() => granted({ name: "run", command: "git" })) ?? false;
}
