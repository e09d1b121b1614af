/** The page's state, and what each control does. */
import { call, events } from "./api.js";
import { markdown } from "./markdown.js";
import { citation, element, excerpt, patch, placeOf, traceRow, verdictOf } from "./views.js";

const CONTEXT_LINES = 3;
const EVIDENCE_HITS = 6;

const $ = (id) => document.getElementById(id);
const valuesOf = (...ids) => Object.fromEntries(ids.map((id) => [id, $(id).value]));
const project = () => valuesOf("project_path");
const server = () => valuesOf("provider", "base_url", "api_key");
const problem = (error) => element("p", { className: "problem", role: "alert" }, error.message);
const count = (amount, noun) => `${amount.toLocaleString()} ${noun}${amount === 1 ? "" : "s"}`;

let conversationId;
/** Aborts the turn that is running, if one is. */
let running;

async function ask(message) {
  const turn = running = new AbortController();
  const answer = addTurn(message);
  setBusy(true);
  for (const id of ["trace", "cited"]) $(id).replaceChildren();
  showEvidence(message);
  let draft = "";
  try {
    const body = {
      message,
      conversation_id: conversationId,
      ...project(),
      ...server(),
      ...valuesOf("model"),
    };
    for await (const event of events("chat/stream", body, turn.signal)) {
      if (event.type === "error") throw new Error(event.error);
      conversationId = event.conversation_id;
      draft = event.type === "answer_delta" ? draft + event.text : "";
      // A finished draft stays while it is being repaired.
      const shown = event.type === "done" ? resultOf(event) : draft && markdown(draft);
      if (shown) followingTheEnd(() => answer.replaceChildren(...shown));
      if (event.type === "done") showEvidence(message, event);
      showInTrace(event);
    }
  } catch (error) {
    const ending = turn.signal.aborted
      ? element("p", { className: "state" }, "Stopped.")
      : problem(error);
    followingTheEnd(() => answer.append(ending));
    if (!turn.signal.aborted) $("message").value ||= message;
  }
  answer.ariaBusy = "false";
  running = undefined;
  setBusy(false);
  await showSessions();
}

function addTurn(question) {
  const answer = element("div", { className: "answer", ariaBusy: "true" });
  $("chat").append(
    element("article", {}, element("p", { className: "question" }, question), answer),
  );
  answer.scrollIntoView({ block: "end" });
  return answer;
}

function resultOf({ answer, mode, references, patches, steps, usage, warnings }) {
  const sources = element(
    "p",
    { className: "sources" },
    ...references.map((one) => citation(one, showCited)),
  );
  const note = (text) => element("p", { className: "state" }, text);
  if (mode === "evidence") {
    if (references.length === 0) return [element("p", {}, answer)];
    return [
      note("No model is set, so this is the best evidence."),
      excerpt(references[0]),
      sources,
    ];
  }
  const tokens = usage.total_tokens ? ` · ${count(usage.total_tokens, "token")}` : "";
  const supported = references.filter((one) => verdictOf(one) === "supported").length;
  const found = references.filter(({ origin }) => origin === "ibid");
  const checked = references.length
    ? `${supported} of ${count(references.length, "citation")} supported`
    : "This answer cites no code";
  return [
    ...markdown(answer, references, showCited),
    element("p", { className: "sources" }, ...found.map((one) => citation(one, showCited))),
    ...patches.map(patch),
    ...warnings.map((text) => element("p", { className: "warning" }, text)),
    note(`${checked} · ${count(steps, "step")}${tokens}`),
  ];
}

function showInTrace(event) {
  if (event.type === "tool_start") $("trace").append(traceRow(event, true));
  else if (event.type === "tool_end") {
    $("trace").querySelector(".running")?.replaceWith(traceRow(event));
  } else if (event.message) {
    $("trace").append(element("li", { className: "notice" }, event.message));
  }
}

/** Keeps the newest text in view, unless the reader has scrolled away from it. */
function followingTheEnd(change) {
  const chat = $("chat");
  const isAtEnd = chat.scrollHeight - chat.scrollTop - chat.clientHeight < 60;
  change();
  if (isAtEnd) chat.scrollTop = chat.scrollHeight;
}

function setBusy(isBusy) {
  if (document.activeElement.matches("#send, #stop")) $("message").focus();
  [$("send").hidden, $("stop").hidden] = [isBusy, !isBusy];
}

/** Fills an element with what `make` gives, or with why it could not. A later call outranks it. */
async function fill(id, make) {
  const turn = $(id).latest = {};
  const children = await make().catch((error) => [problem(error)]);
  if ($(id).latest === turn) $(id).replaceChildren(...children);
}

/** What a model's answer cites, and then the hits for its question. */
function showEvidence(query, { mode, references } = {}) {
  return fill("evidence", async () => {
    const cited = mode === "model" ? references.slice(0, EVIDENCE_HITS) : [];
    const lines = await Promise.all(cited.map((one) => linesOf(one).catch(() => [])));
    const { results } = await call("projects/search", {
      query,
      top_k: EVIDENCE_HITS,
      ...project(),
    });
    return [...lines.flat(), ...results.map((hit) => excerpt(hit))];
  });
}

async function linesOf(reference, context = 0) {
  const { path, start_line, end_line, status } = reference;
  if (status === "missing") throw new Error(`${placeOf(reference)} does not exist.`);
  const range = { start_line: Math.max(1, start_line - context), end_line: end_line + context };
  const { results } = await call("projects/read", { path, ...range, ...project() });
  return results.map((lines) => excerpt(lines, reference));
}

async function showCited(reference) {
  await fill("cited", () => linesOf(reference, CONTEXT_LINES));
  $("cited").scrollIntoView({ block: "nearest" });
}

function showSessions() {
  return fill("sessions", async () => {
    const { sessions } = await call(`sessions?${new URLSearchParams(project())}`);
    return sessions.map(({ id, title }) => {
      return element("button", {
        title,
        ariaCurrent: `${id === conversationId}`,
        onclick: () => open(id),
      }, title);
    });
  });
}

/** Shows a past conversation, or with no ID, a new one. */
async function open(id) {
  running?.abort();
  conversationId = id;
  for (const id of ["chat", "trace", "cited", "evidence"]) $(id).replaceChildren();
  try {
    const { turns = [] } = id ? await call(`sessions/${id}?${new URLSearchParams(project())}`) : {};
    if (conversationId !== id) return;
    $("chat").replaceChildren();
    for (const turn of turns) {
      const answer = Object.assign(addTurn(turn.question), { ariaBusy: "false" });
      answer.append(
        ...turn.answer ? resultOf(turn) : [element("p", { className: "state" }, "No answer.")],
      );
    }
    $("trace").replaceChildren(...(turns.at(-1)?.tool_calls ?? []).map((one) => traceRow(one)));
    if (turns.length > 0) showEvidence(turns.at(-1).question, turns.at(-1));
  } catch (error) {
    $("chat").append(problem(error));
  }
  $("message").focus();
  await showSessions();
}

function showIndex() {
  $("index-state").textContent = "Indexing…";
  return fill("index-state", async () => {
    const { files, chunks, saved_bytes } = await call("projects/index", project());
    const place = saved_bytes === null ? "in memory" : "saved";
    return [`${count(files, "file")}, ${count(chunks, "chunk")}, ${place}`];
  });
}

function showModels() {
  $("models").replaceChildren();
  return fill("model-state", async () => {
    const hasModel = $("provider").selectedOptions[0].label !== "none" || $("base_url").value;
    if (!hasModel) return ["With no model, answers are ranked excerpts."];
    const { models } = await call("providers/models", server());
    $("models").replaceChildren(...models.map((value) => element("option", { value })));
    return [`${count(models.length, "model")} on offer`];
  });
}

async function start() {
  const { root, provider, model, providers } = await call("health");
  const own = element("option", { value: "" }, provider ? `${provider} (as started)` : "none");
  $("provider").append(own, ...providers.map((name) => element("option", {}, name)));
  $("model").placeholder = model ?? "the default";
  $("root").textContent = `${root.split("/").at(-1)}/`;
  await Promise.all([showIndex(), showModels(), showSessions()]);
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  const message = $("message").value.trim();
  if (!message || running) return;
  $("message").value = "";
  ask(message);
};
$("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("ask").requestSubmit();
};
$("ask").onkeydown = ({ key }) => void (key === "Escape" && running?.abort());
// Stop appears where Ask was, so a double click would hit both.
$("stop").onclick = ({ detail }) => void (detail < 2 && running?.abort());
$("new").onclick = () => open();
$("index").onclick = showIndex;
$("project_path").onchange = () => Promise.all([open(), showIndex()]);
$("api_key").onchange = showModels;
// A key that was typed for one server must not go to the next.
$("base_url").onchange = () => {
  $("api_key").value = "";
  showModels();
};
$("provider").onchange = () => {
  for (const id of ["base_url", "api_key", "model"]) $(id).value = "";
  $("model").placeholder = "the default";
  showModels();
};
const narrow = matchMedia("(max-width: 900px)");
(narrow.onchange = () => $("settings").open = !narrow.matches)();

start().catch((error) => $("chat").append(problem(error)));
