import { assertEquals, assertMatch, assertThrows } from "@std/assert";
import { Repo } from "../../testing/fixtures.ts";
import { call, ModelServer } from "../../testing/model_server.ts";
import { talk } from "../../testing/run.ts";
import { attempt } from "../system/errors.ts";
import { checkNewText } from "./new_text.ts";

const FUNCTIONS = [..."abcdefgh"].map((name) => `def ${name}():\n    return 1\n`).join("");

Deno.test("a comment that stands in for code is refused, in any comment syntax", () => {
  const standIns = [
    "# ... rest of the file unchanged ...",
    "// rest unchanged",
    "/* ... existing code ... */",
    "<!-- The remaining sections stay the same -->",
    "    # other methods omitted for brevity",
    "function b() { /* unchanged */ }",
    "# ... 其余代码不变",
    "// ...",
    "[Rest of the file]",
    "# Rest of the file remains unchanged from the original",
    "# Keep the existing functions below",
    "# (other functions stay as they are)",
    "# f1 to f7 are unchanged",
    "...",
  ];
  for (const line of standIns) {
    assertThrows(
      () => checkNewText("a.py", FUNCTIONS, `def a():\n${line}\n`),
      Error,
      "stand in",
      line,
    );
  }
  assertThrows(
    () => checkNewText("b.py", undefined, "# ... rest of the code ...\n"),
    Error,
    "stand in",
  );
});

Deno.test("ordinary comments, stubs and a manual's examples pass, and so does what a file already has", () => {
  const passing = [
    ["a.py", FUNCTIONS, "# The rest of the header is unchanged by this call, so skip it.\n"],
    ["a.py", FUNCTIONS, "def a():\n    ...\n"],
    ["a.js", FUNCTIONS, "const { a, ...rest } = options;\n  ...rest,\n"],
    ["a.py", FUNCTIONS, `${FUNCTIONS}# Wait for the lock...\n`],
    [
      "a.js",
      FUNCTIONS,
      "[...existing, item],\n(...rest) => 1,\n// Reuse the existing connection\n",
    ],
    ["a.js", FUNCTIONS, `${FUNCTIONS}// The other fields are returned unchanged.\n`],
    ["a.ini", undefined, "[secret]\nfile = a.txt\n"],
    ["guide.md", "", "```js\n// ... rest of your code ...\n```\n"],
    ["a.py", "# ... rest unchanged ...\n1| a\nx\ny\n", "# ... rest unchanged ...\n1| a\n2| b\n"],
  ];
  const refused = passing.filter((args) => !attempt(() => checkNewText(...args) ?? true));
  assertEquals(refused.map((args) => args[2]), []);
});

Deno.test("every tool that takes new text refuses the gutter of read_file, and says why", async () => {
  using repo = new Repo({ "a.py": "A = 1\n" });
  const change = { path: "a.py", old: "A = 1", new: "1| A = 2" };
  await using server = new ModelServer([
    call(["read_file", { path: "a.py" }]),
    call(
      ["edit_file", change],
      ["propose_patch", change],
      ["write_file", { path: "a.py", content: "1| A = 2\n" }],
    ),
    "Done.",
  ]);
  const approve = () => Promise.resolve({ approved: true });
  const { tool_calls } = await talk(repo, server)("edit", { approve });
  for (const { error } of tool_calls.slice(1)) assertMatch(error, /line number from read_file/);
  assertEquals(repo.read("a.py"), "A = 1\n");
});

Deno.test("a gutter is refused on a file that has one such line", () => {
  assertThrows(() => checkNewText("a.py", "1| x\nA = 1\n", "1| x\n2| A = 1\n"), Error, "number");
});
