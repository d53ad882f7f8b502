"""OpenAI's chat, Responses, embeddings and models, through its own SDK."""

import json
import re

import numpy as np
import openai
import pydantic
import pytest

from scripted import CALLS, CITY, GREETING, THOUGHT, VERDICT

WEATHER = {"name": "weather", "description": "The weather now", "parameters": CITY}
HELLO = [{"role": "user", "content": "Hello"}]
STREAMS = pytest.mark.parametrize("stream", [True, False])


def client_of(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0, _strict_response_validation=True)


def chat(server, stream, **request):
    completions = client_of(server).chat.completions
    if not stream:
        return completions.create(model="any", **request)
    with completions.stream(model="any", stream_options={"include_usage": True}, **request) as events:
        return events.until_done().current_completion_snapshot


def respond(server, stream, **request):
    responses = client_of(server).responses
    if not stream:
        return responses.create(model="any", **request)
    with responses.stream(model="any", **request) as events:
        told = list(events)
    assert [event.sequence_number for event in told] == list(range(len(told)))
    assert (
        "".join(event.delta for event in told if event.type == "response.output_text.delta")
        == told[-1].response.output_text
    )
    return told[-1].response


@STREAMS
def test_a_chat_with_a_tool_loop_of_two_turns(scripted, stream):
    tools = [{"type": "function", "function": WEATHER}]
    first = chat(scripted, stream, messages=HELLO, tools=tools)
    message = first.choices[0].message
    assert (first.choices[0].finish_reason, message.reasoning_content) == ("tool_calls", THOUGHT)
    assert [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls] == CALLS
    assert len({call.id for call in message.tool_calls}) == 2

    results = [{"role": "tool", "tool_call_id": call.id, "content": "sun"} for call in message.tool_calls]
    second = chat(scripted, stream, messages=[*HELLO, message, *results], tools=tools)
    assert (second.choices[0].finish_reason, second.choices[0].message.content) == ("stop", VERDICT)
    assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.prompt_tokens - 1


@STREAMS
def test_a_stop_string_never_leaks_and_spares_reasoning(scripted, stream):
    stopped = chat(scripted, stream, messages=HELLO, stop=", **friend", n=2)
    assert [choice.message.content for choice in stopped.choices] == ["Hello there"] * 2
    assert stopped.usage.completion_tokens == 8
    thinking = chat(scripted, stream, messages=HELLO, stop="must", tools=[{"type": "function", "function": WEATHER}])
    assert thinking.choices[0].message.reasoning_content == THOUGHT


def test_choices_differ_and_a_seed_repeats_them(server):
    texts = [
        [choice.message.content for choice in chat(server, stream, messages=HELLO, n=3, seed=4, max_tokens=9).choices]
        for stream in (True, False)
    ]
    assert texts[0] == texts[1] and len(set(texts[0])) == 3


class Verdict(pydantic.BaseModel):
    guilty: bool
    years: int = pydantic.Field(ge=1, le=9)


def test_formats_and_tool_choices_bind_a_model_that_knows_nothing(server):
    client = client_of(server)
    assert (
        1
        <= client.chat.completions.parse(model="any", messages=HELLO, response_format=Verdict)
        .choices[0]
        .message.parsed.years
        <= 9
    )
    assert 1 <= client.responses.parse(model="any", input="Hello", text_format=Verdict).output_parsed.years <= 9
    tools = [openai.pydantic_function_tool(Verdict), {"type": "function", "function": WEATHER}]
    choice = {"type": "function", "function": {"name": "Verdict"}}
    (call,) = (
        chat(server, False, messages=HELLO, tools=tools, tool_choice=choice, parallel_tool_calls=False, seed=1)
        .choices[0]
        .message.tool_calls
    )
    Verdict.model_validate_json(call.function.arguments)

    schema = {"properties": {"tags": {"type": "array", "uniqueItems": True}}}
    with pytest.raises(openai.BadRequestError, match="/properties/tags/uniqueItems"):
        chat(
            server,
            False,
            messages=HELLO,
            response_format={"type": "json_schema", "json_schema": {"name": "x", "schema": schema}},
        )


@STREAMS
@pytest.mark.parametrize("by_id", [True, False])
def test_responses_with_a_tool_loop_of_two_turns(scripted, stream, by_id):
    request = {"tools": [{"type": "function", "strict": False} | WEATHER], "instructions": "Be brief."}
    first = respond(scripted, stream, input="Hello", **request)
    reasoning, *calls = first.output
    assert (first.status, reasoning.content[0].text) == ("completed", THOUGHT)
    assert [(call.name, json.loads(call.arguments)) for call in calls] == CALLS

    results = [{"type": "function_call_output", "call_id": call.call_id, "output": "sun"} for call in calls]
    earlier = (
        {"input": results, "previous_response_id": first.id} if by_id else {"input": [*HELLO, *first.output, *results]}
    )
    second = respond(scripted, stream, **earlier, **request)
    assert second.output_text == VERDICT
    assert second.usage.input_tokens_details.cached_tokens >= first.usage.input_tokens - 1


@STREAMS
def test_a_response_that_is_cut_off_says_so(scripted, stream):
    assert respond(scripted, stream, input=HELLO).output_text == GREETING
    cut = respond(scripted, stream, input="Hello", max_output_tokens=1)
    assert (cut.status, cut.incomplete_details.reason, cut.output_text) == ("incomplete", "max_output_tokens", "Hello")


def test_a_responses_id_names_its_replica(scripted):
    def respond(status, name):
        return scripted.post("/v1/responses", {"input": "Hello"}, status, {"Lamina-Replica": name}).json()

    identifier = respond(200, "b-2")["id"]
    assert re.fullmatch(r"resp_b-2_\w{24}", identifier)
    scripted.post("/v1/responses", {"input": "More", "previous_response_id": identifier})
    assert "Lamina-Replica" in respond(400, "b_2")["error"]["message"]


def test_what_responses_cannot_do_is_named(scripted):
    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        respond(
            scripted, False, input="Hello", previous_response_id=respond(scripted, False, input="Hi", store=False).id
        )
    with pytest.raises(openai.BadRequestError, match="text only"):
        respond(scripted, False, input=[{"role": "user", "content": [{"type": "input_image", "image_url": "data:,"}]}])
    headers = scripted.post("/v1/responses", {"input": "Hi", "tools": [{"type": "web_search"}]}).headers
    assert "web_search" in headers["Lamina-Ignored-Fields"]


def test_embeddings_as_numbers_and_in_base64(lamina, server_for, model_file, tmp_path):
    texts = [f"text {i}" for i in range(200)]
    lamina("embed", "-m", model_file("bert"), *texts, "-o", tmp_path / "rows.npy")
    client = openai.OpenAI(base_url=f"{server_for('bert').url}/v1", api_key="none")
    for options in ({}, {"encoding_format": "float"}):
        rows = [item.embedding for item in client.embeddings.create(model="any", input=texts, **options).data]
        np.testing.assert_array_equal(np.float32(rows), np.load(tmp_path / "rows.npy"))
    short = client.embeddings.create(model="any", input=[7, 8, 9], dimensions=5)
    assert short.usage.prompt_tokens == 3 and np.linalg.norm(short.data[0].embedding) == pytest.approx(1)
    with pytest.raises(openai.BadRequestError, match=r"input\[1\]"):
        client.embeddings.create(model="any", input=[[7], [99999]])


def test_models(scripted):
    assert [model.id for model in client_of(scripted).models.list()] == ["scripted"]
    assert client_of(scripted).models.retrieve("scripted").object == "model"


@pytest.mark.parametrize("name", ["t5", "llada"])
def test_other_kinds_of_model_answer_on_the_same_route(lamina, server_for, model_file, name):
    expected = lamina("run", "-m", model_file(name), "-p", "Hello", "-n", 16, "--seed", 3).stdout
    assert (
        chat(server_for(name), True, messages=HELLO, max_tokens=16, seed=3).choices[0].message.content.strip()
        == expected.strip()
        != ""
    )
