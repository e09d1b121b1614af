import { assertEquals, assertMatch, assertNotMatch, assertStringIncludes } from "@std/assert";
import { connect } from "../../agent.ts";
import { openIndex } from "../../rag.ts";
import { Repo } from "../../testing/fixtures.ts";
import { ModelServer } from "../../testing/model_server.ts";
import { ibid, talk } from "../../testing/run.ts";
import { Conversation } from "../conversation/conversation.ts";
import { citationOf } from "../system/excerpts.ts";

const FILES = {
  "README.md":
    "# Kettle\n\n[![CI](https://example.org/ci.svg)](https://example.org/ci)\n\nKettle is a small queue for background jobs.\n",
  "package.json": '{\n  "scripts": {\n    "test": "vitest run"\n  }\n}\n',
  "src/index.ts": "export function enqueueJob() {\n  return runTests;\n}\n",
  "packages/web/README.md": "The web package shows the queue in a browser.\n",
};

const citedFor = async (repo, ...args) =>
  (await ibid(repo, ["ask", "--json", ...args])).json.references.map(citationOf);

Deno.test("with no model, a question that names no code gets the overview", async () => {
  using repo = new Repo(FILES);
  const questions = [
    "what is this?",
    "Explain the architecture",
    "How do I run the tests?",
    "Why would anyone want this?",
  ];
  for (const question of questions) {
    assertEquals(await citedFor(repo, question), ["README.md:5", "package.json:3"], question);
  }
  assertMatch((await citedFor(repo, "How does this project enqueue?"))[0], /^src\/index.ts/);
  assertEquals(await citedFor(repo, "-C", "packages/web", "what is this?"), ["README.md:1"]);
});

Deno.test("with no model, weak hits are said to be weak", async () => {
  using repo = new Repo(FILES);
  const { out } = await ibid(repo, ["ask", "is the kubernetes autoscaler in a browser?"]);
  assertStringIncludes(out, "Nothing matches well. No file has kubernetes, autoscaler.");
});

Deno.test("a model gets the overview at the same place in every request, and can cite it", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["It is a queue (README.md:5)."]);
  const ask = talk(repo, server);
  assertEquals((await ask("¿Qué hace?")).references[0].status, "verified");
  await ask("where is enqueueJob?");
  const [first, second] = [0, 1].map((at) => server.text(at).match(/^.*npm test/s)[0]);
  assertEquals(first, second);
  assertNotMatch(first, /ci\.svg/);
});

Deno.test("a small model gets the overview only where the hits are weak", async () => {
  using repo = new Repo(FILES);
  await using server = new ModelServer(["Yes."]);
  const model = connect({ base_url: server.url, model: "m", small_model: true });
  for (const question of ["where is enqueueJob?", "what is this?"]) {
    await Array.fromAsync(new Conversation(openIndex(repo.root)).ask(question, { model }));
  }
  assertEquals([0, 1].map((at) => server.text(at).includes("An overview")), [false, true]);
});

Deno.test("the overview opens where the README says what the project is", async () => {
  const readmes = [
    "<div>\n\tOur work is kindly paid for by these sponsors.\n</div>\n\n> Kettle is a small queue.\n",
    "# Kettle\n\n> The next release drops old runtimes.\n\nQueues jobs and runs them later.\n",
    "# Kettle\n\n\n\nQueues jobs and runs them later.\n\n## Install\n\nThis is a module for Node.\n",
    "# Kettle\n\n1. [About the project and its goals](#about)\n\nKettle queues jobs for later.\n",
    "# Kettle\n\n\n\nQueues jobs and runs them later.\n\nHere is a demo of it\nat work:\n\n![](a.gif)\n",
  ];
  for (const readme of readmes) {
    using repo = new Repo({ "README.md": readme });
    assertEquals((await citedFor(repo, "what is this?"))[0], "README.md:5", readme);
  }
});

Deno.test("a common word is a subject, unless the question names the whole", async () => {
  using repo = new Repo({
    ...FILES,
    "src/cli.ts": "export function addCommand() {}\n",
    "docs/keys.md": "Key rotation keeps the old keys.\n",
  });
  const firstFor = async (question) => (await citedFor(repo, question))[0];
  assertEquals(await firstFor("How do I add a command?"), "src/cli.ts:1");
  assertEquals(await firstFor("How does key rotation work?"), "docs/keys.md:1");
  assertEquals(await firstFor("Which command runs the tests?"), "README.md:5");
});

Deno.test("the overview is followed by what the manual says of the question", async () => {
  using repo = new Repo({ ...FILES, "docs/setup.md": "To install, copy the folder.\n" });
  assertEquals((await citedFor(repo, "How do I install this?")).at(-1), "docs/setup.md:1");
});

Deno.test("no usual test command is named for a manifest that has none", async () => {
  using repo = new Repo({ ...FILES, "package.json": '{ "scripts": { "docs": "make" } }' });
  assertNotMatch((await ibid(repo, ["ask", "How do I run the tests?"])).out, /npm test/);
});
