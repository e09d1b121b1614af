/**
 * The JSON holds, byte for byte, the folder as release 2.0.0 left project.json: two notes, and three
 * conversations with a summary each. One has a killed turn, one was used by two processes, and one
 * has a refusal and a turn that was undone. Never record it anew.
 */
import { assertEquals, assertMatch, assertNotMatch, assertObjectMatch } from "@std/assert";
import { Repo } from "../fixtures.ts";
import { ModelServer } from "../model_server.ts";
import { ALL, ibid, serve } from "../run.ts";
import STORED from "./stored_2.0.0_sessions.json" with { type: "json" };

const PATHS = Object.keys(STORED).filter((path) => path.startsWith(".ibid/sessions/"));
const idOf = (path) => path.match(/([\w-]+)\.jsonl$/)[1];

/** The last request after `input` is typed into the conversation that has `text`. */
async function sentAfter(text, input = "What is the stable branch for?\n") {
  using repo = new Repo(STORED);
  await using server = new ModelServer(["Yes."]);
  const id = idOf(PATHS.find((path) => STORED[path].includes(text)));
  const args = ["chat", "--resume", id, "--base-url", server.url];
  const { code, err } = await ibid(repo, args, { allow: ALL, input });
  assertEquals(code, 0, err);
  return server.text(-1);
}

Deno.test("2.0.0 stored: every saved result and note is whole", async () => {
  using repo = new Repo(STORED);
  await using api = await serve(repo);
  assertEquals((await api.json("sessions")).sessions.map(({ turns }) => turns).sort(), [3, 3, 4]);
  for (const path of PATHS) {
    const expected = STORED[path].trim().split("\n").map((line) => JSON.parse(line))
      .filter(({ type }) => type === "turn").map(({ question, result }) => ({
        question,
        ...result,
      }));
    const { turns } = await api.json(`sessions/${idOf(path)}`);
    assertObjectMatch({ turns: turns.slice(-expected.length) }, { turns: expected });
  }
  assertMatch((await ibid(repo, ["notes"])).out, /stable branch[^]*with the operators/);
});

Deno.test("2.0.0 stored: a summary stands for a killed turn, and not for the one after it", async () => {
  const sent = await sentAfter("Run the tests.");
  assertMatch(sent, /of the killed one[^]*use tabs.\nTabs it is.\nRun the tests.\nThey pass/);
  assertMatch(sent, /Releases are cut from the stable branch/);
  assertNotMatch(sent, /The limit is 3|no answer/);
});

Deno.test("2.0.0 stored: a summary does not stand for another process's turn", async () => {
  const sent = await sentAfter("Who calls retry?");
  assertMatch(sent, /of the first terminal[^]*Keep the client small.\nIt will stay small/);
  assertNotMatch(sent, /The client does/);
});

Deno.test("2.0.0 stored: a refusal and an undone turn outlast a new summary", async () => {
  const sent = await sentAfter("Add a list.", "/compact\nAnd now?\n");
  assertMatch(sent, /never write lists[^]*undone the changes that you made for question 3,/);
});
