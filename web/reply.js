import { streamReply } from "./api.js";

/**
 * Adds the model's reply to `chat`, and calls `onGrowth` as it comes in. `chat.pending` is set at once. Resolves when the
 * reply has ended in any way, to the error if there was one.
 */
export async function receiveReply(chat, { model, system, fields, key }, onGrowth) {
  const messages = [...(system ? [{ role: "system", content: system }] : []), ...chat.history()];
  // "stopped" is what remains true if the tab is closed.
  const reply = chat.add({ role: "assistant", content: "", model, end: "stopped" });
  const controller = new AbortController();
  chat.pending = { reply, stop: () => controller.abort() };
  try {
    for await (const chunk of streamReply({ ...fields, model, messages }, key, controller.signal)) {
      takeChunk(reply, chunk);
      onGrowth();
    }
  } catch (error) {
    if (controller.signal.aborted) return;
    Object.assign(reply, { end: "failed", error: error.message });
    return error;
  } finally {
    chat.pending = null;
  }
}

function takeChunk(reply, { choices: [choice], usage, timings }) {
  const { content, reasoning_content: reasoning } = choice?.delta ?? {};
  if (content) reply.content += content;
  if (reasoning) reply.reasoning = (reply.reasoning ?? "") + reasoning;
  if (choice?.finish_reason) reply.end = choice.finish_reason === "length" ? "length" : "stop";
  const stats = {
    generated: usage?.completion_tokens,
    prompt: usage?.prompt_tokens,
    cached: usage?.prompt_tokens_details?.cached_tokens,
    speed: timings?.predicted_per_second,
    promptSpeed: timings?.prompt_per_second,
  };
  for (const [name, value] of Object.entries(stats)) {
    if (Number.isFinite(value)) reply.stats = { ...reply.stats, [name]: value };
  }
}
