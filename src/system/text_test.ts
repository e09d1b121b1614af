import { assertEquals } from "@std/assert";
import { findCitations } from "../citations/formats.ts";
import { sentencesIn } from "../citations/sentences.ts";
import { withoutReasoning } from "../model/reasoning.ts";
import { codeIn } from "../rewrite/merge.ts";
import { partsIn } from "../workspace/documents/sections.ts";
import { codeFencesIn } from "./text.ts";

Deno.test("a code fence ends only at its own marks, or at the end of the text", () => {
  const cases = {
    "```ts\na\n```\ntext\n  ~~~\nb\n  ~~~": ["a\n", "b\n"],
    "````md\n```\na\n```\n````": ["```\na\n```\n"],
    "~~~\n```\n~~~\n```\n~~~\n```": ["```\n", "~~~\n"],
    "\ufeff```\r\na\r\n```\r\n": ["a\r\n"],
    "```\nnever closed": ["never closed"],
    "Here it is: ```ts\na\n```\ntext": ["a\n"],
    "```inline``` code, and ``` in a sentence\ntext": [],
    "Usage\n~~~~~\ntext\n\nLimits\r\n~~~~~~\r\ntext": [],
  };
  for (const [text, expected] of Object.entries(cases)) {
    assertEquals(codeFencesIn(text).map(({ code }) => code), expected, text);
  }
});

for (const marks of ["```", "~~~"]) {
  Deno.test(`every reader of Markdown takes ${marks} as a code fence`, () => {
    const fenced = (code) => `See a.ts.\n${marks}\n${code}\n${marks}\n`;
    const linesCited = (text) => findCitations(text, ["a.ts"]).map((one) => one.start_line);
    assertEquals(linesCited(`${fenced("error at line 99")}It is on line 2.`), [2]);
    assertEquals(linesCited(`${marks}3:4:a.ts\nx\n${marks}`), [3]);
    assertEquals(
      sentencesIn(`${fenced("run(port)")}The server starts.`, []).map(({ kind }) => kind),
      ["prose", "code", "prose"],
    );
    for (const text of [fenced("<think>x</think>"), fenced("</think>")]) {
      assertEquals(withoutReasoning(text), text.trim());
    }
    assertEquals(partsIn(`# One\n${fenced("# comment")}# Two`.split("\n")), "One, Two");
    assertEquals(codeIn(fenced("x = 2"), "x = 1"), ["x = 2"]);
  });
}
