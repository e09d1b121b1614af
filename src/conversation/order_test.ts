// The order of a turn's steps is behaviour: it decides what a server can cache, and how often a check runs.
import { assert, assertEquals } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { ALL, ibid } from "../../testing/run.ts";

const env = { PATH: Deno.env.get("PATH") };
const run = (repo, server, args, input) =>
  ibid(repo, [...args, "--base-url", server.url, "--json"], { allow: ALL, env, input });
const toolsOf = (body) => body.tools.map((tool) => tool.function.name);
const READING = ["search_code", "read_file", "grep", "list_files", "repo_map", "trace"];

Deno.test("a first request has its parts in one order, with those that change least in front", async () => {
  using repo = new Repo({
    "AGENTS.md": "The guide.\n",
    "cited.py": "earlier_line = 1\n",
    "attached.txt": "Attached text.\n",
    "frame.py": "framed_line = 1\n",
    "kiwi.py": "kiwi_hit = 1\n",
  });
  await using server = new ModelServer(["`earlier_line` is 1 (cited.py:1).", "Yes."]);
  await run(repo, server, ["notes", "add", "A kiwi note."]);
  await run(repo, server, ["ask", "What is earlier_line?"]);
  const question = "Is that kiwi_hit in @attached.txt or frame.py:1 @-";
  await run(repo, server, ["ask", question, "--resume"], "Piped text.");
  const parts = [
    "You answer questions",
    "The guide.",
    "An overview",
    "What is earlier_line?",
    "From earlier in this conversation",
    "Attached text.",
    "1| framed_line",
    "A kiwi note.",
    "Piped text.",
    "kiwi_hit = 1",
    question,
  ];
  const sent = server.text(-1);
  assertEquals(parts.filter((part) => !sent.includes(part)), []);
  assertEquals(parts.toSorted((a, b) => sent.indexOf(a) - sent.indexOf(b)), parts);
});

Deno.test("an editing turn's tools come in one order", async () => {
  using repo = new Repo({ "a.txt": "a\n", "../settings.yaml": "commands: [ls]\n" });
  repo.git("init");
  await using server = new ModelServer(["Nothing to do."]);
  await run(repo, server, ["edit", "a", "--config", "../settings.yaml"]);
  assertEquals(toolsOf(server.requests[0]), [
    ...READING,
    "analyze_log",
    "edit_file",
    "write_file",
    "move_file",
    "delete_file",
    "propose_patch",
    "remember",
    "history",
    "run_command",
    "read_output",
  ]);
});

Deno.test("a plan's check runs once, after all of its steps, and each step gets the guide once", async () => {
  using repo = new Repo({ "AGENTS.md": "The guide.\n" });
  await using server = new ModelServer(["1. one\n2. two", ({ messages }) => {
    const { role, content } = messages.at(-1);
    if (content.includes("Reply PASS")) return "PASS";
    const step = role === "user" && content.match(/with citations: (\w+)$/)?.[1];
    return step ? call(["write_file", { path: `${step}.txt`, content: "x" }]) : "Done.";
  }]);
  const check = `sh -c "ls one.txt two.txt >> ../checks"`;
  const { code } = await run(repo, server, ["edit", "make", "--plan", "--yes", "--check", check]);
  assertEquals([code, repo.read("../checks")], [0, "one.txt\ntwo.txt\n"]);
  const withTools = [...server.requests.keys()].filter((at) => server.requests[at].tools);
  assert(withTools.length > 0);
  for (const at of withTools) assertEquals(server.text(at).split("The guide.").length, 2);
});

Deno.test("a failed check is repaired in the same transcript, with no new plan", async () => {
  using repo = new Repo({ "a.txt": "a\n" });
  await using server = new ModelServer([
    "No list.",
    "The first answer.",
    "No edit.",
    "The repair.",
  ]);
  await run(repo, server, ["edit", "make", "--plan", "--yes", "--check", "false"]);
  assert(server.text(3).includes("The first answer."));
  assertEquals(server.requests.map(({ tools }) => Boolean(tools)), [false, true, true, true, true]);
});
