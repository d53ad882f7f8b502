"""Ollama's API, through its own SDK."""

import json

import numpy as np
import ollama
import pytest

from scripted import CALLS, CITY, GREETING, THOUGHT, VERDICT

TOOLS = [{"type": "function", "function": {"name": "weather", "description": "The weather now", "parameters": CITY}}]


def chat(client, stream, **request):
    parts = list(client.chat("any", stream=True, **request)) if stream else [client.chat("any", **request)]
    assert [part.done for part in parts] == [False] * (len(parts) - 1) + [True]
    message = {
        key: "".join(part.message[key] or "" for part in parts if key in part.message)
        for key in ("content", "thinking")
    }
    return message | {
        "role": "assistant",
        "tool_calls": [call for part in parts for call in part.message.tool_calls or []],
    }


@pytest.mark.parametrize("stream", [True, False])
def test_a_tool_loop_of_two_turns(scripted, stream):
    client = ollama.Client(scripted.url)
    messages = [{"role": "user", "content": "Hello"}]
    first = chat(client, stream, messages=messages, tools=TOOLS, think=True)
    assert (first["thinking"], first["content"]) == (THOUGHT, "")
    assert [(call.function.name, call.function.arguments) for call in first["tool_calls"]] == CALLS
    messages += [first, *[{"role": "tool", "tool_name": "weather", "content": "sun"}] * 2]
    assert chat(client, stream, messages=messages, tools=TOOLS)["content"] == VERDICT


def test_generate(scripted):
    client = ollama.Client(scripted.url)
    reply = client.generate("any", "Hi", system="Be kind.", options={"num_ctx": 4096}, keep_alive=5)
    assert (reply.response, reply.done_reason, reply.eval_count) == (GREETING, "stop", 6)
    parts = list(client.generate("any", "<|after_results|>", raw=True, stream=True, options={"num_predict": 2}))
    assert ([part.response for part in parts], parts[-1].done_reason) == (["It ", "is sun", ""], "length")
    assert client.generate("any").done_reason == "load"


@pytest.mark.parametrize("raw", [True, False])
def test_a_format_is_obeyed(server, raw):
    schema = {
        "type": "object",
        "properties": {"n": {"enum": [3, 14]}},
        "required": ["n"],
        "additionalProperties": False,
    }
    assert json.loads(ollama.Client(server.url).generate("any", "Hi", format=schema, raw=raw).response)["n"] in (3, 14)


def test_embeddings_are_those_of_the_command(lamina, server_for, model_file, tmp_path):
    client = ollama.Client(server_for("bert").url)
    texts = ["one", "and another"]
    lamina("embed", "-m", model_file("bert"), *texts, "-o", tmp_path / "rows.npy")
    np.testing.assert_array_equal(np.float32(client.embed("any", texts).embeddings), np.load(tmp_path / "rows.npy"))
    assert len(client.embed("any", "?" * 999, dimensions=8).embeddings[0]) == 8
    with pytest.raises(ollama.ResponseError, match=r"input\[1\]"):
        client.embed("any", ["a", "?" * 999], truncate=False)
    assert client.show("any").capabilities == ["embedding"]


def test_what_it_says_of_its_models(scripted):
    client = ollama.Client(scripted.url)
    (listed,) = client.list().models
    assert (listed.model, listed.details.family, listed.details.quantization_level) == ("scripted", "llama", "F32")
    shown = client.show("scripted")
    assert shown.capabilities == ["completion", "tools", "thinking"] and shown.modelinfo["llama.block_count"] == 1
    assert [(model.name, model.context_length) for model in client.ps().models] == [("scripted", 8192)]
    assert scripted.request("GET", "/api/version").json()["version"]


def test_errors_have_its_shape(scripted):
    client = ollama.Client(scripted.url)
    with pytest.raises(ollama.ResponseError, match=r"^messages\[0\].images: .*text only"):
        client.chat("any", [{"role": "user", "images": [b"png"]}])
    with pytest.raises(ollama.ResponseError, match=r"^options\.top_p"):
        list(client.generate("any", "Hi", options={"top_p": 2}, stream=True))
    assert "wings" in scripted.post("/api/generate", {"options": {"wings": 2}}).headers["Lamina-Ignored-Fields"]
