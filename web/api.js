// The server's OpenAI routes. Addresses are relative, so the page also works below a proxy's path.

export class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(path, key, options = {}) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ServerError("The server cannot be reached. Is it still running?");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new ServerError(body?.error?.message ?? `The server answered with status ${response.status}.`, response.status);
}

export async function listModels(key) {
  const response = await request("v1/models", key);
  return (await response.json()).data.map((model) => model.id);
}

/** Yields the chunks of a chat completion. Throws unless the reply is complete. */
export async function* streamReply(fields, key, signal) {
  const body = JSON.stringify({ ...fields, stream: true, stream_options: { include_usage: true } });
  const response = await request("v1/chat/completions", key, { method: "POST", body, signal });
  let isDone = false;
  for await (const line of linesOf(response)) {
    isDone ||= line === "data: [DONE]";
    if (isDone || !line.startsWith("data: ")) continue;
    const chunk = JSON.parse(line.slice("data: ".length));
    if (chunk.error) throw new ServerError(chunk.error.message);
    yield chunk;
  }
  if (!isDone) throw new ServerError("The connection broke before the reply was complete.");
}

async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "";;) {
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield* lines;
  }
}
