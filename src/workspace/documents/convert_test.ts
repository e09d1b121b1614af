import {
  assert,
  assertAlmostEquals,
  assertEquals,
  assertMatch,
  assertStringIncludes,
} from "@std/assert";
import { callTool, Repo } from "../../../testing/fixtures.ts";
import { call, ModelServer, refusal } from "../../../testing/model_server.ts";
import { available } from "../../../testing/optional.ts";
import { ALL, ibid, talk } from "../../../testing/run.ts";

const LIBRARIES = "import docx, h5py, netCDF4, numpy, openpyxl, PIL, pyarrow, reportlab, scipy";
const ignore = !available(
  ["python3", "-I", "-c", LIBRARIES],
  ["pdftotext", "-v"],
  ["pandoc", "-v"],
  ["tesseract", "-v"],
);
const env = { PATH: Deno.env.get("PATH") };

Deno.test("documents written by their own libraries", { ignore }, async (t) => {
  using repo = new Repo({
    "numpy.py": "open('marker', 'w')",
    "broken.h5": "no\0",
    "mill.nc": "G21\n",
    "broken.docx": "no",
    "list.png": "a.png\n",
  });
  const args = ["-I", `${import.meta.dirname}/../../../testing/make_documents.py`];
  const made = await new Deno.Command("python3", { args, cwd: repo.root, stderr: "inherit" })
    .output();
  const expected = JSON.parse(new TextDecoder().decode(made.stdout));
  const read = (path, part) => callTool(repo, "read_file", { path, part });
  const assertStatistics = (text, wanted) => {
    const found = text.match(/min (\S+), max (\S+), mean (\S+), std (\S+)/);
    assert(found, text);
    wanted.forEach((value, at) => assertAlmostEquals(Number(found[at + 1]) / value, 1, 1e-6, text));
  };

  await t.step("statistics equal NumPy's, whole and sliced", async () => {
    for (
      const path of [
        "a.npy",
        "fortran.npy",
        "a.npz",
        "a.h5",
        "a.nc",
        "classic.nc",
        "a.mat",
        "v73.mat",
      ]
    ) {
      const name = path.endsWith("npy") ? "" : "temp";
      const [whole, sliced] = await Promise.all([
        read(path, name),
        read(path, `${name}[5:2900:2, 3]`),
      ]);
      assertStringIncludes(whole, "shape (3000, 400)");
      assertStatistics(whole, expected.whole);
      assertStatistics(sliced, expected.slice);
    }
    for (const path of ["a.parquet", "a.feather"]) {
      assertStatistics(await read(path), expected.whole);
    }
    assertMatch(
      await read("a.h5"),
      /group\/scalar[^]*first values: 5[^]*units: kelvin[^]*NaN or fill: 429 of/,
    );
    assertMatch(
      await read("odd.h5"),
      /narrow[^]*mean 1.5,[^]*record\/id[^]*max 1152921504606846977,[^]*max 1700000010.5,/,
    );
    assertMatch(await read("odd.mat"), /holder\/inner[^]*mean 2,[^]*stored: sparse[^]*mean 0.25,/);
    assertMatch(await read("odd.parquet"), /1152921504606846977, --[^]*2020-01-01T/);
    assertEquals(await read("mill.nc"), "mill.nc:1\n1| G21");
    assertMatch(await read("a.npz", "tmp"), /no variable tmp. It has: temp, names/);
  });

  await t.step("pages, sheets, tables and images become numbered text", async () => {
    assertMatch(await read("-a.pdf"), /2\| All about the aardvark[^]*Title: +Field notes/);
    assertMatch(
      await read("-a.pdf", "2"),
      /^-a.pdf:4-6\n4\| # Page 2\n5\| All about the buffalo\n6\| $/,
    );
    assertMatch(await read("-a.pdf", "9"), /It has pages 1-3/);
    assertMatch(await read("a.docx"), /# Budget[^]*\| walrus +\|/);
    assertMatch(await read("a.xlsx"), /\| item \| 3 \| =B1\*2 \|[^]*narwhal/);
    assertEquals(await read("a.xlsx", "totals"), "a.xlsx:3-4\n3| # Totals\n4| | narwhal | 4.5 |");
    for (const ending of ["png", "jpg", "gif", "webp"]) {
      assertMatch(await read(`a.${ending}`), /1\| INVOICE 4217/);
    }
  });

  await t.step("a struct's fields are read as columns", async () => {
    assertMatch(await read("struct.parquet"), /Oslo, None, Rome[^]*place\/at\/lat[^]*mean 50.5,/);
  });

  await t.step("a scanned page is said to have no text", async () => {
    assertMatch(await read("scan.pdf"), /# Page 1\n2\| \[This page has no text/);
  });

  await t.step("Word's text is as typed, with its comments", async () => {
    const text = await read("comment.docx");
    assertStringIncludes(text, "Call get_debug_flag in __init__ if a*b < c[0], from C:\\*.txt");
    assertMatch(text, /Ask legal first.*Ann/);
  });

  await t.step("cells are as the sheet shows them, and what is left out is named", async () => {
    assertStringIncludes(
      await read("formats.xlsx"),
      "| 7.5% | $1,300.25 | (5) | 00501 | 2024-01-01 | 1500000 (format 0.0,,) |\n" +
        "3| [Not shown: the workbook's comments.]",
    );
  });

  await t.step(
    "a plain number has no needless digits, and a bar in a cell is escaped",
    async () => {
      assertStringIncludes(
        await read("general.xlsx"),
        "| mode | fast \\| safe | TRUE |\n3| | 2024 | 2.5 | 0.3 | 1200 | -17 |",
      );
    },
  );

  await t.step("a page is made readable, and fetches nothing", async () => {
    await using server = new ModelServer([]);
    repo.write({
      "a.html": `<h1>Hi</h1><script>x()</script><iframe src="${server.url}"></iframe>`,
    });
    assertMatch(await read("a.html"), /^a.html:1\n1\| # Hi\n.*part "source"/);
    assertMatch(await read("a.html", "source"), /1\| <h1>/);
    assertEquals(server.heard, []);
  });

  await t.step("nothing is run or followed, and damage is named", async () => {
    assertMatch(await read("pickled.npy"), /pickled objects, which are never loaded/);
    assertMatch(await read("linked.h5"), /leak: not read/);
    assertMatch(await read("locked.pdf"), /password/);
    for (const path of ["broken.h5", "broken.docx", "list.png"]) {
      assertMatch(await read(path), /^Error: .*damaged/);
    }
    assert(!repo.has("marker"));
  });

  await t.step(
    "converted lines can be cited, and an image is shown to a model that sees",
    async () => {
      const reads = [["-a.pdf", "2"], ["a.h5", "temp[0,0:2]"], ["a.png"]].map((
        [path, part],
      ) => ["read_file", { path, part }]);
      const blind = (body) =>
        JSON.stringify(body).includes("image_url")
          ? refusal(400, "text only")
          : "-a.pdf:5 -a.pdf:2 a.h5:5 a.png:1";
      await using server = new ModelServer([call(...reads), blind]);
      const turn = await talk(repo, server)();
      assertMatch(
        server.requests[1].messages.at(-1).content[1].image_url.url,
        /^data:image\/png;base64,iVBOR/,
      );
      assertEquals(turn.references.map(({ status }) => status), [
        "verified",
        "unread",
        "verified",
        "verified",
      ]);
    },
  );

  await t.step("status shows what is ready", async () => {
    const { json } = await ibid(repo, ["status", "--json"], { allow: ALL, env });
    assertEquals(json.converters.filter(({ ready }) => !ready), []);
  });
});

const COUNTING = `converters:\n  .REV: [sh, -c, 'echo >> "$0.count"; tac "$0"', "{file}"]\n`;

Deno.test("a user's converter is indexed on request, and runs once for each change", async () => {
  using repo = new Repo({ "a.rev": "one\nzebra\n", "../mine.yaml": COUNTING });
  const run = (...args) =>
    ibid(repo, [...args, "--json", "--config", "../mine.yaml"], { allow: ALL, env });
  const hits = async (query) =>
    (await run("search", query)).json.results.map(({ snippet }) => snippet);
  assertEquals(await hits("zebra"), []);
  await run("index", "--documents");
  assertEquals([await hits("zebra"), repo.read("a.rev.count")], [["zebra\none"], "\n"]);
  repo.write({ "a.rev": "yak\n" });
  assertEquals([await hits("yak"), await hits("zebra"), repo.read("a.rev.count")], [
    ["yak"],
    [],
    "\n\n",
  ]);
});

Deno.test("a missing program or permission, and a converter past its limits, get one line", async () => {
  const settings =
    "converter_seconds: 0.5\nconverters: {slow: [sleep, '9'], gone: [no-such-program]}";
  using repo = new Repo({
    "a.pdf": "",
    "a.slow": "",
    "a.gone": "",
    "a.loud": "",
    "../mine.yaml": settings,
    "../loud.yaml": "converters: {loud: ['yes']}",
  });
  const read = async (path, allow, config = "../mine.yaml") =>
    (await ibid(repo, ["read", path, "--config", config], { allow, env })).err;
  assertMatch(await read("a.pdf"), /^[^\n]*poppler-utils.*--allow-run=pdftotext.\n$/);
  assertMatch(await read("a.gone", ALL), /Install no-such-program.\n$/);
  assertMatch(await read("a.slow", ALL), /sleep took over 0.5 s/);
  assertMatch(await read("a.loud", ALL, "../loud.yaml"), /converts to over 16 MB/);
});
