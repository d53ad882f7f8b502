"""Anthropic's API, through its own SDK."""

import anthropic
import pytest

from scripted import CALLS, CITY, GREETING, THOUGHT, VERDICT

TOOLS = [{"name": "weather", "description": "The weather now", "input_schema": CITY}]
HELLO = {"model": "any", "max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}


def client_of(server, key="none"):
    return anthropic.Anthropic(base_url=server.url, api_key=key, max_retries=0)


def streamed(client, **request):
    with client.messages.stream(**request) as stream:
        return stream.get_final_message()


def whole(client, **request):
    return client.messages.create(**request)


BOTH = pytest.mark.parametrize("ask", [streamed, whole])


@BOTH
def test_a_tool_loop_of_two_turns(scripted, ask):
    client = client_of(scripted)
    request = HELLO | {"tools": TOOLS, "system": "Be brief.", "thinking": {"type": "enabled", "budget_tokens": 1024}}
    first = ask(client, **request)
    thinking, *calls = first.content
    assert (first.stop_reason, thinking.thinking) == ("tool_use", THOUGHT)
    assert [(call.name, call.input) for call in calls] == CALLS and calls[0].id != calls[1].id

    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": [{"type": "text", "text": "sun"}]} for call in calls
    ]
    request["messages"] = [
        *request["messages"],
        {"role": "assistant", "content": first.content},
        {"role": "user", "content": results},
    ]
    second = ask(client, **request)
    assert (second.stop_reason, [block.text for block in second.content]) == ("end_turn", [VERDICT])
    assert second.usage.cache_read_input_tokens >= first.usage.input_tokens + first.usage.cache_read_input_tokens - 1
    del request["max_tokens"]
    assert (
        client.messages.count_tokens(**request).input_tokens
        == second.usage.input_tokens + second.usage.cache_read_input_tokens
    )


@BOTH
def test_why_a_message_ends(scripted, ask):
    client = client_of(scripted)
    assert ask(client, **HELLO).content[0].text == GREETING
    stopped = ask(client, **HELLO, stop_sequences=["never", "friend"])
    assert (stopped.content[0].text, stopped.stop_reason, stopped.stop_sequence) == (
        "Hello there, **",
        "stop_sequence",
        "friend",
    )
    assert stopped.usage.output_tokens == 4
    cut = ask(client, **HELLO | {"max_tokens": 2})
    assert (cut.content[0].text, cut.stop_reason) == ("Hello there,", "max_tokens")


def test_a_changing_billing_line_leaves_the_prompt_cached(scripted):
    for stamp in ("1", "2"):
        system = [
            {"type": "text", "text": f"x-anthropic-billing-header: cch={stamp};"},
            {"type": "text", "text": "Work."},
        ]
        usage = whole(client_of(scripted), **HELLO, system=system).usage
    assert usage.input_tokens == 1


def test_errors_have_its_shape(server, server_for):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ""}}
    for content, words in (([image], "text only"), ("?" * 3000, "prompt is too long: 30")):
        with pytest.raises(anthropic.BadRequestError, match=words) as caught:
            whole(client_of(server), **HELLO | {"messages": [{"role": "user", "content": content}]})
        assert caught.value.body["error"]["type"] == "invalid_request_error"
    guarded = server_for("llama", "--api-key", "right")
    assert whole(client_of(guarded, "right"), **HELLO).role == "assistant"
    with pytest.raises(anthropic.AuthenticationError, match="authentication_error"):
        whole(client_of(guarded, "wrong"), **HELLO)
