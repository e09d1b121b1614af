/** A line editor, rendered answers, and the progress of indexing and of a turn. */
import type { Extra } from "../../extra.ts";
import { dim } from "../../src/cli/terminal.ts";
import { env } from "../../src/system/system.ts";
import { showLive } from "../shared/screen.ts";

const PROGRESS_INTERVAL_MS = 100;

export const terminal: Extra = {
  async prepare(invocation, { takesTurn }): Promise<void> {
    invocation.index.onProgress = showProgress;
    const isSeen = Deno.stdout.isTerminal() || Deno.stderr.isTerminal();
    if (!takesTurn || !isSeen || env("TERM") === "dumb") return;
    invocation.chat.terminal = (await import("../../src/cli/progress.ts")).terminalFor(invocation);
  },
};

let progressShownAt = 0;

function showProgress(done: number, total: number): void {
  if (performance.now() - progressShownAt < PROGRESS_INTERVAL_MS) return;
  progressShownAt = performance.now();
  showLive([dim(`Indexing: ${done} of ${total}`)]);
}
