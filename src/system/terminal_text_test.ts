import { assertEquals } from "@std/assert";
import { Random } from "../../testing/fixtures.ts";
import { TerminalText } from "./terminal_text.ts";

const BAR = Array.from({ length: 1001 }, (_, at) => `\r${at / 10}% done`).join("");
const CASES = [
  [`${BAR}\nerror: part 7 is wrong\n${BAR}`, "100% donee\nerror: part 7 is wrong\n100% donee"],
  ["a long state\r\x1b[Kshort\r\n", "short\n"],
  ["a: 1%\nb: 1%\n\x1b[2A\x1b[2Ka: done\n\x1b[2Kb: done\n", "a: done\nb: done\n"],
  ["\x1b[1;31mred\x1b[0m \x1b]0;title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\", "red link"],
  ["wait |\b/\b-\bok\x1b[?25h", "wait ok"],
  ["row\n".repeat(300), "row\n".repeat(300)],
];

Deno.test("output ends as a terminal would show it, wherever its pieces are split", () => {
  const random = new Random(33);
  for (const [output, shown] of CASES) {
    for (const most of [1, 7, Infinity]) {
      const screen = new TerminalText(100_000);
      for (let at = 0, size; at < output.length; at += size) {
        size = most === Infinity ? most : 1 + random.below(most);
        screen.add(output.slice(at, at + size));
      }
      assertEquals(`${screen.end()}`, shown);
    }
  }
});
