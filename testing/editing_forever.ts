/** Edits the same files turn after turn, for a test to kill at any moment. */
import { openIndex } from "../rag.ts";
import { Seen } from "../src/citations/seen.ts";
import { Editor } from "../src/tools/edit.ts";

const index = openIndex(".");
const approve = (): Promise<{ approved: boolean }> => Promise.resolve({ approved: true });
for (let turn = 1;; turn++) {
  const editor = new Editor(index.workspace, approve, new Seen(), []);
  editor.seen.add("a.txt", 1, (await index.workspace.readLines("a.txt"))[0]);
  if (turn === 1) console.log("ready");
  await editor.editFile.run({ path: "a.txt", old: `<${turn - 1}>`, new: `<${turn}>` }, { index });
  await editor.editFile.run({ path: `new/${turn}.txt`, old: "", new: "whole" }, { index });
}
