/** One question on the page: its answer and its tool calls, while it runs and when it has ended. */
import { markdown, outcomeOf } from "./answer.js";
import { $, element, note, problem, traceRow, warning } from "./views.js";

/** After this long with no event, the page says what it is waiting for. */
const SILENCE_MS = 3000;
const WAITING = {
  start: "Waiting for the search, or for the model's server to list its models.",
  thinking: "Waiting for the model's reply. It may be loading, reading the prompt or reasoning.",
  answer_delta: "Waiting for the rest of the model's reply.",
};

export class Turn {
  #answer = element("div", { className: "answer" });
  #rows = element("ol");
  #warnings = element("div");
  #status = Object.assign(note(), { role: "timer" });
  #activity = "Thinking…";
  #isWriting = false;
  #waitingFor = WAITING.start;
  #lastEventAt = Date.now();
  #timer;
  #frame;
  /** A finished draft stays while it is being repaired. */
  #draft = "";
  #warned = [];

  constructor(question) {
    this.question = question;
    const title = element("p", { className: "question" }, question);
    this.article = element("article", {}, title, this.#answer);
    this.trace = element("section", {}, element("h3", {}, question), this.#rows);
  }

  start() {
    const started = Date.now();
    const showTime = () => {
      const seconds = Math.round((Date.now() - started) / 1000);
      const isSilent = this.#waitingFor && Date.now() - this.#lastEventAt > SILENCE_MS;
      const hint = isSilent ? `. ${this.#waitingFor} Escape stops it.` : "";
      this.#status.textContent = `${this.#activity} ${seconds} s${hint}`;
    };
    showTime();
    this.#timer = setInterval(showTime, 250);
    this.#answer.ariaBusy = "true";
    this.article.append(this.#warnings, this.#status);
  }

  add(event) {
    const { type, text, message } = event;
    if (type === "answer_delta") {
      this.#draft = (this.#isWriting ? this.#draft : "") + text;
      this.#activity = "Writing…";
      this.#frame ??= requestAnimationFrame(() => this.#show(markdown(this.#draft)));
    } else if (type === "tool_start") {
      this.#rows.append(traceRow(event, true));
      this.#activity = `Running ${event.name}…`;
    } else if (type === "tool_end") {
      this.#rows.querySelector(".running")?.replaceWith(traceRow(event));
    } else if (event.is_warning) {
      this.#warned.push(message);
      followingTheEnd(() => this.#warnings.append(warning(message)));
    } else {
      this.#activity = message ?? "Thinking…";
      if (message) this.#rows.append(element("li", { className: "notice" }, this.#activity));
    }
    this.#isWriting = type === "answer_delta";
    this.#lastEventAt = Date.now();
    if (!message) this.#waitingFor = WAITING[type];
  }

  /** Ends the turn with an error, and keeps the text and the warnings that have arrived. */
  fail(error, is_stopped) {
    this.end({ error, is_stopped, partial_answer: this.#draft, warnings: this.#warned });
  }

  end(result) {
    this.result = { question: this.question, ...result };
    clearInterval(this.#timer);
    this.#status.remove();
    this.#warnings.remove();
    this.#answer.ariaBusy = "false";
    try {
      if (this.#rows.childElementCount === 0) {
        for (const call of result.tool_calls ?? []) this.#rows.append(traceRow(call));
      }
      this.#show(outcomeOf(result));
    } catch (error) {
      // A repository can ship a conversation, and one damaged turn must not hide the others.
      this.#show(problem({ message: `This turn cannot be shown: ${error.message}` }));
    }
  }

  #show(content) {
    cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
    followingTheEnd(() => this.#answer.replaceChildren(element("div", {}, content)));
  }
}

/** Keeps the newest text in view, unless the reader has scrolled away from it. */
function followingTheEnd(change) {
  const chat = $("chat");
  const isAtEnd = chat.scrollHeight - chat.scrollTop - chat.clientHeight < 60;
  change();
  if (isAtEnd) chat.scrollTop = chat.scrollHeight;
}
