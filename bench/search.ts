/**
 * The installed command's indexing and search on a copy of any folder, against one ripgrep scan of it.
 *
 *     deno run -A bench/search.ts FOLDER [QUERY]
 */
import { Repo } from "../testing/fixtures.ts";
import { serve } from "../testing/run.ts";
import { CHECKOUT, install, median, race, report, runIn, type Subject, timeOf } from "./measure.ts";

const [folder, query = "how are request errors handled"] = Deno.args;
using repo = new Repo();
using tenfold = new Repo();
const copy = (to: string): unknown =>
  new Deno.Command("cp", { args: ["-R", `${folder}/.`, to] }).outputSync();
copy(repo.root);
for (let at = 0; at < 10; at++) copy(tenfold.at(`copy${at}`));

const ibid = install(CHECKOUT, `${repo.base}/installed`);
const fresh = (repo: Repo): Subject => ({
  ...runIn(repo, ibid, ["index"]),
  prepare: () => repo.has(".ibid") && Deno.removeSync(repo.at(".ibid"), { recursive: true }),
});
const search = runIn(repo, ibid, ["search", query]);
const changeAFile = (): Promise<void> => {
  repo.write({ "changed.ts": `export const changed = ${Math.random()};\n` });
  return new Promise((resolve) => setTimeout(resolve, 20));
};
await new Promise((resolve) => setTimeout(resolve, 1100)); // until the copies' times are settled

const costs = await race({
  scan: { program: "rg", args: ["--count", "--ignore-case", "error", "."], cwd: repo.root },
  index: fresh(repo),
  search,
  changed: { ...search, prepare: changeAFile },
}, 9);
const files = repo.workspace().list();
const bytes = files.reduce((sum, { size }) => sum + size, 0);
console.log(`${files.length} files, ${(bytes / 1e6).toFixed(1)} MB`);
report("full index, against ripgrep", costs.index, costs.scan);
report("search, against ripgrep", costs.search, costs.scan);
report("search after a change, against none", costs.changed, costs.search);
console.log(
  `index size: ${
    (100 * Deno.statSync(repo.at(".ibid/index.json")).size / bytes).toFixed(1)
  }% of the source`,
);

const large = await race(
  { index: fresh(tenfold), search: runIn(tenfold, ibid, ["search", query]) },
  1,
);
report("full index at ten times the size", large.index, costs.index);
report("search at ten times the size", large.search, costs.search);

await using server = await serve(repo);
const times: number[] = [];
for (let round = 0; round < 41; round++) {
  times.push(await timeOf(() => server.json("projects/search", { query })));
}
repo.write({ "changed.ts": "export const zyzzyva = 1;\n" });
const { results } = await server.json("projects/search", { query: "zyzzyva" });
console.log(
  `search over HTTP: ${median(times).toFixed(0)} ms; notices a change: ${results.length > 0}`,
);
