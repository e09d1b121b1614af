/** The fields that choose the model and the project. */
import { call } from "./api.js";
import { $, count, element, fill, warning } from "./views.js";

/** These fields are restored after a reload. The API key is never stored. */
const KEPT = ["provider", "base_url", "model", "project_path", "message"];
const KEY_AGAIN = "Enter your API key again. It is never stored, so a reload clears it.";

/** What the server was started with. */
let started = {};
/** The server that the key and the model's name are for. It is empty until one is chosen. */
let server = "";

export function modelFields() {
  const ids = ["provider", "base_url", "api_key", "model"];
  const fields = Object.fromEntries(ids.map((id) => [id, $(id).value]));
  // A URL alone means "custom". Naming it too would bring in the model that ibid was started with.
  return fields.base_url && fields.provider === "custom" ? { ...fields, provider: "" } : fields;
}

function chosenServer() {
  const { provider, base_url } = modelFields();
  if (base_url) return URL.parse(base_url)?.host || base_url;
  return provider === "custom" ? "" : provider || (started.provider ?? "");
}

/** Clears the key and the model when the server changes, so that one server never gets another's key. */
function changeServer() {
  const hasLeft = server && server !== chosenServer();
  const losesKey = hasLeft && $("api_key").value;
  $("key-state").textContent = losesKey ? `The key was for ${server}, so it was cleared.` : "";
  if (hasLeft) $("api_key").value = $("model").value = "";
  showModels();
}

function showModels() {
  server = chosenServer();
  const { provider, base_url } = modelFields();
  $("model").placeholder = !provider && !base_url && started.model || "the default";
  $("models").replaceChildren();
  $("model-state").textContent = "Asking for its models…";
  const listing = server || provider ? call("providers/models", modelFields()) : undefined;
  fill("model-state", async () => {
    if (!listing) return "With no model, answers are excerpts of the code.";
    return `${count((await listing).models.length, "model")} on offer`;
  });
  fill("models", async () => {
    // The state under the field already says why there is no list.
    const listed = await listing?.catch(() => undefined);
    return listed?.models.map((value) => element("option", { value }));
  });
}

export function showProject() {
  const project = { project_path: $("project_path").value };
  $("index-state").textContent = "Indexing…";
  const indexing = call("projects/index", project);
  fill("index-state", async () => {
    const { files, chunks, saved_bytes } = await indexing;
    const place = saved_bytes === null ? "in memory" : "saved";
    return `${count(files, "file")}, ${count(chunks, "chunk")}, ${place}`;
  });
  fill("warnings", async () => {
    const others = ["health", "sessions"].map((path) =>
      call(`${path}?${new URLSearchParams(project)}`)
    );
    // The state of the index already says why a project cannot be opened.
    const results = await Promise.allSettled([...others, indexing]);
    return [...new Set(results.flatMap(({ value }) => value?.warnings ?? []))].map(warning);
  });
}

export async function startSettings() {
  started = await call("health");
  const choices = started.providers.map((name) => element("option", {}, name));
  const own = started.provider === "custom" ? "as started" : `${started.provider} (as started)`;
  $("provider").append(
    element("option", { value: "" }, started.provider ? own : "none"),
    ...choices,
  );
  $("root").textContent = `${started.root.split("/").at(-1)}/`;
  for (const id of KEPT) $(id).value ||= sessionStorage.getItem(id) ?? "";
  if (sessionStorage.getItem("needs_key") === "true" && !$("api_key").value) {
    $("key-state").textContent = KEY_AGAIN;
    $("settings").open = true;
  }
  addEventListener("pagehide", () => {
    for (const id of KEPT) sessionStorage.setItem(id, $(id).value);
    const needsKey = $("api_key").value !== "" || $("key-state").textContent === KEY_AGAIN;
    sessionStorage.setItem("needs_key", needsKey);
  });
  $("index").onclick = showProject;
  $("api_key").onchange = changeServer;
  $("base_url").onchange = () => {
    const isNamed = !["", "custom"].includes($("provider").value);
    if (!isNamed) $("provider").value = $("base_url").value ? "custom" : "";
    changeServer();
  };
  $("provider").onchange = () => {
    if ($("provider").value !== "custom") $("base_url").value = "";
    changeServer();
  };
  showModels();
  showProject();
}

const narrow = matchMedia("(max-width: 900px)");
narrow.onchange = () => $("settings").open = !narrow.matches;
narrow.onchange();
$("to-settings").onclick = () => {
  $("settings").open = true;
  $("base_url").focus();
};
