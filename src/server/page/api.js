/** Calls to the server. The token leaves the address bar, and lasts as long as the tab. */

const RESTART = "Start ibid again, and open the address that it prints.";
const NO_TOKEN = "This tab has no valid token. Open the whole link that ibid serve printed in " +
  `its terminal. It looks like ${location.origin}/#token=…`;

const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) sessionStorage.setItem("token", given);
history.replaceState(null, "", "/");
addEventListener("hashchange", () => location.reload());

export async function send(path, body, signal) {
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      "authorization": `Bearer ${sessionStorage.getItem("token")}`,
      "content-type": "application/json",
    },
    signal,
  }).catch(() => {
    throw new Error(`Cannot reach ibid. ${RESTART}`);
  });
  if (response.status === 401) throw new Error(NO_TOKEN);
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function call(path, body) {
  return await (await send(path, body)).json();
}

export async function turnsOf({ id, project_path }) {
  return (await call(`sessions/${id}?${new URLSearchParams({ project_path })}`)).turns;
}

/** A stream ends with `done` or `error`. Any other end is a failure. */
export async function* eventsIn(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  while (true) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) throw new Error(`ibid ended before the answer did. ${RESTART}`);
    const lines = value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const event = JSON.parse(line.slice(5));
      yield event;
      if (event.type === "done" || event.type === "error") return;
    }
  }
}
