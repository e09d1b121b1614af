/**
 * The JSON holds, byte for byte, the folder as release 1.1.0 left project.json: three conversations,
 * a note, typed history, the index, and a turn that edited, moved and deleted. Never record it anew.
 */
import { assertEquals, assertObjectMatch, assertStringIncludes } from "@std/assert";
import { Repo } from "../fixtures.ts";
import { ModelServer } from "../model_server.ts";
import { hasNoPty as ignore, inTerminal } from "../pty.ts";
import { ALL, ibid, serve } from "../run.ts";
import PROJECT from "./project.json" with { type: "json" };
import STORED from "./stored_1.1.0.json" with { type: "json" };

const CONVERSATIONS = Object.keys(STORED).filter((path) => path.startsWith(".ibid/sessions/"))
  .map((path) => ({
    id: path.match(/([\w-]+)\.jsonl$/)[1],
    turns: STORED[path].trim().split("\n").map((line) => JSON.parse(line))
      .filter(({ type }) => type === "turn"),
  }));

async function json(repo, ...args) {
  const { code, err, json } = await ibid(repo, [...args, "--json"], { allow: ALL });
  assertEquals([code, json.warnings], [0, []], err);
  return json;
}

Deno.test("1.1.0 stored: every saved result is whole", async () => {
  using repo = new Repo(STORED);
  await using api = await serve(repo);
  assertEquals((await api.json("sessions")).sessions.length, 3);
  for (const { id, turns } of CONVERSATIONS) {
    const expected = turns.map(({ question, result }) => ({ question, ...result }));
    assertObjectMatch(await api.json(`sessions/${id}`), { turns: expected });
  }
});

Deno.test("1.1.0 stored: a conversation resumes, with its turns and the note", async () => {
  using repo = new Repo(STORED);
  await using server = new ModelServer(["It is 5 now (src/retry.ts:1)."]);
  const { id, turns } = CONVERSATIONS.find(({ turns }) => turns.length === 2);
  const question = "What is the retry limit on the stable branch of releases?";
  await json(repo, "ask", question, "--resume", id, "--base-url", server.url);
  const earlier = turns.flatMap(({ question, result }) => [question, result.answer]);
  for (const text of [...earlier, "Releases are cut from the stable branch."]) {
    assertStringIncludes(server.text(0), text);
  }
});

Deno.test("1.1.0 stored: an edit, a move and a deletion are undone, and redone", async () => {
  using repo = new Repo(STORED);
  const paths = [...Object.keys(PROJECT), "docs/guide.md"];
  const textsNow = () => paths.map((path) => repo.has(path) ? repo.read(path) : undefined);
  await json(repo, "undo");
  assertEquals([textsNow(), repo.has("docs")], [paths.map((path) => PROJECT[path]), false]);
  await json(repo, "redo");
  assertEquals(textsNow(), paths.map((path) => STORED[path]));
});

Deno.test("1.1.0 stored: the index is rebuilt", async () => {
  using repo = new Repo(STORED);
  assertEquals((await json(repo, "search", "automobile")).results[0].path, "docs/guide.md");
});

Deno.test("1.1.0 stored: a typed question is recalled", { ignore }, async () => {
  using repo = new Repo(STORED);
  const ready = "\x1b[?2004h";
  const screen = await inTerminal(repo, [], [[ready, "\x1b[A\r"], [ready, "\x04"]]);
  assertStringIncludes(screen, "where is backoff?");
});
