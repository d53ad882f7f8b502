"""Requests as other servers' clients send them: each field is honoured or refused."""

import json
import re

import pytest

from scripted import CITY, GREETING

CHAT = "/v1/chat/completions"
HELLO = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 60}
PLAIN = {"prompt": "a", "max_tokens": 1}


def function(name):
    return {"type": "function", "name": name, "parameters": CITY}


def test_a_repeated_key_keeps_its_place_and_takes_the_last_value(scripted):
    given = '{"z": [1], "a": {"k": [[], {}, null, -1, 0.5, true], "b": 1, "k": {}}, "z": [2, {"y": "é"}], "m": 3}'
    body = f'{{"input": "Hello", "metadata": {given}}}'.encode()
    assert json.dumps(scripted.post("/v1/responses", body).json()["metadata"]) == json.dumps(json.loads(given))


def test_json_may_nest_as_deep_as_the_limit(scripted):
    for lists, status in ((63, 200), (64, 400)):
        scripted.post("/tokenize", b'{"content": "a", "user": ' + b"[" * lists + b"]" * lists + b"}", status)


@pytest.mark.parametrize(
    ("path", "body", "place"),
    [
        ("/completion", PLAIN | {"image_data": [{"id": 1, "data": ""}]}, "image_data"),
        (CHAT, HELLO | {"guided_choice": ["a"]}, "guided_choice"),
        (CHAT, HELLO | {"guided_regex": "a"}, "guided_regex"),
        (CHAT, HELLO | {"structured_outputs": {"choice": ["a"]}}, "structured_outputs"),
        (CHAT, HELLO | {"stop_token_ids": [5]}, "stop_token_ids"),
        (CHAT, HELLO | {"response_format": {"type": "json_schema", "json_schema": {}}}, "json_schema.schema"),
        ("/v1/responses", {"input": "a", "text": {"format": {"type": "json_schema"}}}, "text.format.schema"),
        ("/v1/completions", PLAIN | {"n_indent": 2}, "n_indent"),
        ("/v1/completions", PLAIN | {"t_max_predict_ms": 5}, "t_max_predict_ms"),
        ("/tokenize", {"content": "?" * 270_000, "with_pieces": True}, "with_pieces"),
    ],
)
def test_what_cannot_be_honoured_is_refused(server, path, body, place):
    assert f"{place}: " in server.post(path, body, 400).json()["error"]["message"]


def every_token(server):
    refusal = server.post("/detokenize", {"tokens": [-1]}, 400).text
    return range(int(re.search(r"from 0 to (\d+)", refusal)[1]) + 1)


def test_biases_of_one_token_add_up_and_must_leave_one(server):
    request = PLAIN | {"temperature": 0, "return_tokens": True}
    assert server.post("/completion", request | {"logit_bias": [[70, 300], [71, 500], [70, 300]]}).json()["tokens"] == [
        70
    ]
    bans = [[token, False] for token in every_token(server)]
    assert "every token" in server.post("/completion", request | {"logit_bias": bans}, 400).text


def test_an_empty_grammar_is_none(scripted):
    assert scripted.post(CHAT, HELLO | {"grammar": ""}).json()["choices"][0]["message"]["content"] == GREETING


def test_only_allowed_tools_are_offered(scripted):
    tools = [{"type": "function", "function": {"name": name, "parameters": CITY}} for name in ("weather", "clock")]

    def prompt(names, status=200):
        allowed = {"mode": "auto", "tools": [{"type": "function", "function": {"name": name}} for name in names]}
        choice = {"type": "allowed_tools", "allowed_tools": allowed}
        return scripted.post("/apply-template", HELLO | {"tools": tools, "tool_choice": choice}, status).text

    assert prompt(["clock"]) == scripted.post("/apply-template", HELLO | {"tools": tools[1:]}).text
    assert "not among" in prompt(["other"], 400)


def test_a_call_tells_its_namespace(scripted):
    now = {"type": "function", "name": "now", "strict": True}
    now["parameters"] = {"type": "object", "properties": {}, "additionalProperties": False}
    request = {
        "input": "Hello",
        "tools": [function("clock"), {"type": "namespace", "name": "weather", "description": "Sky", "tools": [now]}],
        "tool_choice": {"type": "allowed_tools", "mode": "required", "tools": [now | {"namespace": "weather"}]},
        "parallel_tool_calls": False,
        "max_output_tokens": 200,
        "temperature": 0,
    }
    call = scripted.post("/v1/responses", request).json()["output"][-1]
    assert (call["type"], call["namespace"], call["name"]) == ("function_call", "weather", "now")


def test_a_tool_reference_is_text(scripted):
    def count(block):
        result = {"type": "tool_result", "tool_use_id": "1", "content": [block]}
        return scripted.post("/v1/messages/count_tokens", {"messages": [{"role": "user", "content": [result]}]}).json()

    as_text = count({"type": "text", "text": "The tool clock is available."})
    assert count({"type": "tool_reference", "tool_name": "clock"}) == as_text


def test_a_responses_stream_stays_alive_and_tells_of_failure(server):
    request = {"input": "?" * 1500, "stream": True, "max_output_tokens": 1, "cache_prompt": False}
    assert "\n\n: keep-alive\n\n" in server.post("/v1/responses", request).text
    # Only the unknown token is left, and the format does not allow it.
    bans = [[token, False] for token in every_token(server)[1:]]
    events = server.post(
        "/v1/responses", request | {"logit_bias": bans, "text": {"format": {"type": "json_object"}}}
    ).events()
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert (events[-1]["type"], events[-1]["response"]["status"]) == ("response.failed", "failed")
    assert events[-1]["response"]["error"]["message"]


def test_many_prompts_keep_their_order_and_are_checked_first(server):
    prompts = [f"{index} a" for index in range(150)]
    request = PLAIN | {"prompt": prompts, "echo": True}
    choices = server.post("/v1/completions", request).json()["choices"]
    assert [choice["index"] for choice in choices] == list(range(150))
    assert all(choice["text"].startswith(prompt) for choice, prompt in zip(choices, prompts, strict=True))
    server.post("/v1/completions", request | {"prompt": [*prompts, "?" * 3000], "stream": True}, 400)
