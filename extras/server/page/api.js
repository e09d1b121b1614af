/** Calls to the server. The token leaves the address bar, and lasts as long as the tab. */

const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) sessionStorage.setItem("token", given);
history.replaceState(null, "", "/");
addEventListener("hashchange", () => location.reload());

async function send(path, body, signal) {
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      "authorization": `Bearer ${sessionStorage.getItem("token")}`,
      "content-type": "application/json",
    },
    signal,
  }).catch(() => {
    throw new Error("Cannot reach ibid. Run ibid serve, and open the address that it prints.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export async function call(path, body, signal) {
  return await (await send(path, body, signal)).json();
}

export async function* events(path, body, signal) {
  const response = await send(path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let piece; !(piece = await reader.read()).done;) {
    const lines = (partial + piece.value).split("\n");
    partial = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}
