/** The conversations: asking, stopping, and going from one to another. */
import { call, eventsIn, send, turnsOf } from "./api.js";
import { modelFields, showProject, startSettings } from "./settings.js";
import { showSource, showSourceAndHits } from "./source.js";
import { Turn } from "./turn.js";
import { $, element, fill, problem } from "./views.js";

/** The conversation that is shown. While a turn runs, aborting its `stop` ends that turn. */
let shown = newChat();
/** The conversations with a running turn, whether they are shown or not. */
const answering = new Set();
/** The citation or link that last opened Source. Escape in Source returns the focus to it. */
let sourceOpener;

function newChat(id) {
  return { id, project_path: $("project_path").value, turns: [] };
}

async function ask(chat, message) {
  const turn = new Turn(message);
  const { signal } = chat.stop = new AbortController();
  chat.turns.push(turn);
  answering.add(chat);
  turn.start();
  showTurns();
  let hasBegun = false;
  try {
    await chat.ready;
    const { id: conversation_id, project_path } = chat;
    const body = { message, conversation_id, project_path, ...modelFields() };
    const response = await send("chat/stream", body, signal);
    hasBegun = true;
    chat.id = response.headers.get("x-conversation-id");
    showSessions();
    for await (const event of eventsIn(response)) {
      if (event.type === "error") throw new Error(event.error);
      if (event.type === "done") turn.end(event);
      else turn.add(event);
    }
  } catch (error) {
    turn.fail(signal.aborted ? "Stopped." : error.message, signal.aborted);
    if (chat === shown && !$("message").value) {
      // The question comes back selected, so that Enter asks it again and typing replaces it.
      $("message").value = message;
      $("message").setSelectionRange(0, message.length);
    }
    // Ignore a failure here: the turn already shows its error, and the server may have ended.
    if (hasBegun) chat.ready = showSaved(chat, turn).catch(() => {});
  }
  chat.stop = undefined;
  answering.delete(chat);
  if (chat === shown) showState();
  showSessions();
}

/** Waits until the server has ended a turn too, and shows what it kept, such as a patch. */
async function showSaved(chat, turn) {
  await call("chat/stop", { conversation_id: chat.id, project_path: chat.project_path });
  const saved = (await turnsOf(chat)).at(-1);
  if (saved?.question === turn.question) turn.end(saved);
}

function showTurns() {
  $("chat").replaceChildren(...shown.turns.map(({ article }) => article));
  $("trace").replaceChildren(...shown.turns.map(({ trace }) => trace));
  $("chat").scrollTop = $("chat").scrollHeight;
  showState();
}

function showState() {
  if (document.activeElement.matches("#send, #stop")) $("message").focus();
  $("send").hidden = Boolean(shown.stop);
  $("stop").hidden = !shown.stop;
  const last = shown.turns.at(-1);
  showSourceAndHits(last?.result, shown.project_path);
  // The best excerpt comes first, so scroll to the start of the answer.
  if (last?.result?.mode === "evidence") $("chat").scrollTop = last.article.offsetTop;
}

async function showSessions() {
  let focused;
  await fill("sessions", async () => {
    const project_path = $("project_path").value;
    const { sessions } = await call(`sessions?${new URLSearchParams({ project_path })}`);
    const running = [...answering].filter((chat) => chat.id && chat.project_path === project_path);
    const unlisted = running.filter((chat) => !sessions.some(({ id }) => id === chat.id))
      .map(({ id, turns }) => ({ id, title: turns[0].question }));
    focused = document.activeElement.closest("#sessions button")?.value;
    // The list is one stop for Tab, and the arrow keys move within it.
    return [...unlisted, ...sessions].map(({ id, title }, at) =>
      element("button", {
        title,
        value: id,
        tabIndex: at === 0 ? 0 : -1,
        className: running.some((chat) => chat.id === id) ? "running" : "",
        ariaCurrent: `${id === shown.id}`,
        onclick: () => open(id).then(() => $("message").focus()),
      }, title)
    );
  });
  [...$("sessions").children].find(({ value }) => focused && value === focused)?.focus();
}

/** Shows a past conversation, or with no ID, a new one. One that is answering goes on. */
async function open(id) {
  const running = id && [...answering].find((chat) => chat.id === id);
  const chat = shown = running || newChat(id);
  showTurns();
  showSessions();
  if (!id || running) return;
  chat.ready = turnsOf(chat).then((saved) => {
    chat.turns.unshift(...saved.map((result) => {
      const turn = new Turn(result.question);
      turn.end(result);
      return turn;
    }));
    if (chat === shown) showTurns();
  }).catch((error) => {
    chat.id = undefined;
    if (chat === shown) $("chat").append(problem(error));
  });
  await chat.ready;
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  const message = $("message").value.trim();
  if (!message || shown.stop) return;
  $("message").value = "";
  ask(shown, message);
};
$("message").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("ask").requestSubmit();
};
addEventListener("keydown", ({ key, isComposing, target }) => {
  // In a settings field, Escape closes the field's own list.
  if (key !== "Escape" || isComposing || target.matches("input, select")) return;
  if (!sourceOpener || !$("cited").contains(target)) shown.stop?.abort();
  else (sourceOpener.isConnected ? sourceOpener : $("message")).focus();
});
addEventListener("open-source", async ({ detail }) => {
  sourceOpener = document.activeElement;
  await showSource(detail, shown.project_path);
  $("cited").scrollIntoView({ block: "nearest" });
  $("cited").focus({ preventScroll: true });
});
// Stop appears where Ask was, so a double click would hit both.
$("stop").onclick = ({ detail }) => void (detail < 2 && shown.stop?.abort());
$("new").onclick = () => open().then(() => $("message").focus());
$("sessions").onkeydown = (event) => {
  const { previousSibling, nextSibling } = event.target;
  const next = { ArrowUp: previousSibling, ArrowDown: nextSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
};
// Inside a <details>, Tab from a row that is not a stop would go back to the first setting.
$("sessions").addEventListener("focusin", ({ target }) => {
  for (const row of $("sessions").children) row.tabIndex = row === target ? 0 : -1;
});
$("project_path").onchange = () => {
  open();
  showProject();
};

$("message").focus({ preventScroll: true });
try {
  await startSettings();
  addEventListener("pagehide", () => sessionStorage.setItem("conversation", shown.id ?? ""));
  if (!shown.turns.length) await open(sessionStorage.getItem("conversation") || undefined);
} catch (error) {
  $("chat").append(problem(error));
}
