/**
 * Edits, workers, streams, and inputs that are larger than the memory they may take.
 *
 *     deno run -A bench/work.ts
 */
import { openIndex } from "../rag.ts";
import { Seen } from "../src/citations/seen.ts";
import { numberedLines, Repo } from "../testing/fixtures.ts";
import { type Json, ModelServer, type Step } from "../testing/model_server.ts";
import { serve, talk } from "../testing/run.ts";
import { Editor } from "../tools.ts";
import { ibidIn, median, once, report, timeOf } from "./measure.ts";

using repo = new Repo({ "big.txt": numberedLines(20_000, "x".repeat(44)), ".gitignore": "huge.*" });
const afterASecond = (text: string): Promise<Step> =>
  new Promise((resolve) => setTimeout(resolve, 1000, text));

async function edits(): Promise<void> {
  const index = openIndex(repo.root);
  const editor = new Editor(
    index.workspace,
    () => Promise.resolve({ approved: true }),
    new Seen(),
    [],
  );
  (await index.workspace.readLines("big.txt")).forEach((text, at) =>
    editor.seen.add("big.txt", at + 1, text)
  );
  const times: number[] = [];
  for (let line = 10_000; line < 10_011; line++) {
    const change = { path: "big.txt", old: ` ${line}\n`, new: " one\ntwo\n" };
    times.push(await timeOf(async () => await editor.editFile.run(change, { index })));
  }
  console.log(`edit of a 1 MB file, with diff and undo copy: ${median(times).toFixed(0)} ms`);
}

async function workersPhase(count: number): Promise<number> {
  await using model = new ModelServer(["1. a\n2. b\n3. c\n4. d", () => afterASecond("Done.")]);
  const moments: number[] = [];
  await talk(repo, model)("unmatched", {
    workers: count,
    onEvent: ({ type }: Json) => type === "tasks" && moments.push(performance.now()),
  });
  return moments.at(-1)! - moments[0];
}

async function streams(): Promise<void> {
  await using model = new ModelServer([() => afterASecond("Done.")]);
  await using server = await serve(repo, ["--base-url", model.url]);
  let finished = 0;
  const stream = async (): Promise<void> => {
    const events = await (await server.send("chat/stream", { message: "unmatched" })).text();
    if (/^event: ?done/m.test(events)) finished++;
  };
  const ms = await timeOf(() => Promise.all(Array.from({ length: 50 }, stream)));
  console.log(`50 streams at once, 1 s a reply: ${finished} finish, in ${ms.toFixed(0)} ms`);
}

async function hugeInputs(): Promise<void> {
  const entry = (at: number): string =>
    at % 10
      ? `2026-01-01 10:00:00 INFO served /api/items/${at} in 12 ms to a satisfied client\n`
      : `2026-01-01 10:00:00 ERROR job ${
        at.toString(36)
      } failed\n    at run (/srv/app/main.js:${at}:1)\n`;
  const block = Array.from({ length: 120_000 }, (_, at) => entry(at)).join("");
  for (let size = 0; size < 500e6; size += block.length) {
    Deno.writeTextFileSync(repo.at("huge.log"), block, { append: true });
  }
  const grep = await once({
    program: "grep",
    args: ["-cE", "ERROR|WARN|INFO", repo.at("huge.log")],
  });
  report("500 MB log, against grep -c", await once(ibidIn(repo, ["logs", "huge.log"])), grep);

  const python = (code: string): ReturnType<typeof once> =>
    once({ program: "python3", args: ["-c", `import numpy; ${code}`], cwd: repo.root });
  await python("numpy.save('huge.npy', numpy.arange(125e6))");
  const numpy = await python("numpy.load('huge.npy').std()");
  report(
    "1 GB array, against NumPy in memory",
    await once(ibidIn(repo, ["read", "huge.npy"])),
    numpy,
  );
}

await edits();
const [one, four] = [await workersPhase(1), await workersPhase(4)];
console.log(`four workers against one, 1 s a reply: ${(one / four).toFixed(1)} times as fast`);
await streams();
await hugeInputs();
