"""Seeds for the APIs, and for the replies of a model that has been given tools."""

import json

SCHEMA = {
    "type": "object",
    "properties": {"a": {"type": "string"}, "n": {"type": "integer", "minimum": 1}, "l": {"type": "array"}},
    "required": ["a"],
}
FUNCTION = {"name": "get", "description": "It helps.", "parameters": SCHEMA, "strict": True}
TOOLS = [{"type": "function", "function": FUNCTION}]
ARGUMENTS = {"a": 'é "x"', "n": 2, "l": [1, {"k": None}]}
HELLO = [{"role": "user", "content": "Hi"}]
TEMPLATE = (
    "{# SIGNS think> #}{{ tools|tojson }}{% for m in messages %}[{{ m.role }}]{{ m.content }}"
    "{% for c in m.tool_calls %}{{ EXAMPLE|replace('get', c.function.name) }}{{ c|tojson }}{% endfor %}[/]"
    "{% endfor %}[assistant]"
)
SAMPLING = {
    "temperature": 0.7, "top_k": 5, "top_p": 0.9, "min_p": 0.01, "typical_p": 0.9, "seed": 1, "repeat_penalty": 1.1,
    "repeat_last_n": 4, "dry_multiplier": 0.5, "dry_sequence_breakers": ["\n"], "xtc_probability": 0.5, "mirostat": 0,
    "top_n_sigma": 2, "dynatemp_range": 0.1, "stop": ["ab"], "logit_bias": {"65": 2, "no": -1},
}  # fmt: skip


def history(arguments):
    call = {"id": "1", "type": "function", "function": {"name": "get", "arguments": arguments}}
    return [
        {"role": "system", "content": "Be brief."},
        *HELLO,
        {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": [call]},
        {"role": "tool", "content": "3", "tool_call_id": "1"},
    ]


def requests(posts, gets=()):
    for number, (path, body) in enumerate(posts):
        for stream in (False, True):
            yield f"{number}-{stream}", {"path": path, "body": {"model": "small", "stream": stream} | body}, b""
    yield "as-text", {"path": posts[0][0]}, json.dumps(posts[0][1]).encode()
    for number, path in enumerate(gets):
        headers = {"host": "localhost", "origin": "http://localhost"}
        yield f"get-{number}", {"method": "GET", "path": path, "headers": headers}, b""


def openai():
    chat, parts = "/v1/chat/completions", [{"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    items = [
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "reasoning", "summary": [{"text": "Hm."}]},
        {"type": "function_call", "call_id": "1", "name": "get", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "3"},
    ]
    group = {"type": "namespace", "name": "g", "tools": [{"type": "custom", "name": "c"}]}
    forced = {"type": "custom", "name": "c", "namespace": "g"}
    posts = [
        (chat, {"messages": parts, "n": 2, "logprobs": True, "top_logprobs": 2, "max_tokens": 4} | SAMPLING),
        (chat, {"messages": history("{}"), "tools": TOOLS, "tool_choice": "required", "max_tokens": 50}),
        (chat, {"messages": HELLO, "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}}),
        (
            chat,
            {"messages": [*HELLO, {"role": "assistant", "content": "A"}], "stream_options": {"include_usage": True}},
        ),
        ("/v1/completions", {"prompt": ["a é", [1, 2]], "echo": True, "logprobs": 2, "n": 2, "max_tokens": 3}),
        ("/v1/completions", {"prompt": "a", "suffix": "b"} | SAMPLING),
        ("/v1/responses", {"input": items, "tools": [{"type": "function"} | FUNCTION], "instructions": "Go."}),
        ("/v1/responses", {"input": "a", "tools": [group], "tool_choice": forced, "max_output_tokens": 60}),
        ("/v1/responses", {"input": "a", "text": {"format": {"type": "json_object"}}, "reasoning": {"effort": "low"}}),
        ("/v1/embeddings", {"input": ["a", [1]], "dimensions": 2, "encoding_format": "base64"}),
    ]
    return requests(posts, ["/v1/models", "/v1/models/small%20?a=b+c", "/"])


def anthropic():
    call = {"type": "tool_use", "id": "1", "name": "get", "input": ARGUMENTS}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "3"}], "is_error": True}
    turns = [
        *HELLO,
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}, call]},
        {"role": "user", "content": [result]},
    ]
    tools = {"tools": [{"name": "get", "input_schema": SCHEMA}], "tool_choice": {"type": "tool", "name": "get"}}
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 9}, "system": [{"type": "text", "text": "Go."}]}
    formatted = {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}
    return requests(
        [
            ("/v1/messages", {"messages": HELLO, "max_tokens": 4, "stop_sequences": ["a"], "top_k": 3} | thinking),
            ("/v1/messages", {"messages": turns, "max_tokens": 50} | tools),
            ("/v1/messages", {"messages": HELLO, "max_tokens": 4} | formatted),
            ("/v1/messages/count_tokens", {"messages": turns} | tools),
        ]
    )


def ollama():
    posts = [
        ("/api/chat", {"messages": history(ARGUMENTS), "tools": TOOLS, "think": False, "options": SAMPLING}),
        ("/api/chat", {"messages": HELLO, "format": SCHEMA}),
        ("/api/generate", {"prompt": "a", "system": "b", "format": "json", "options": {"num_predict": 3}}),
        ("/api/generate", {"prompt": "a", "suffix": "b"}),
        ("/api/generate", {"prompt": "a", "raw": True, "keep_alive": 0}),
        ("/api/embed", {"input": ["a", "b"], "truncate": True, "dimensions": 2}),
        ("/api/embeddings", {"prompt": "a"}),
        ("/api/show", {"verbose": True}),
    ]
    return requests(posts, ["/api/tags", "/api/ps", "/api/version"])


def llama():
    probabilities = {"n_probs": 2, "post_sampling_probs": True, "return_tokens": True, "return_progress": True}
    posts = [
        ("/completion", {"prompt": ["a", 66], "n_predict": 4, "samplers": ["top_k", "temperature"]} | SAMPLING),
        ("/completion", {"prompt": ["a", "b"], "grammar": 'root ::= "a"+', "n_keep": 1} | probabilities),
        ("/completion", {"prompt": "a", "json_schema": SCHEMA, "response_fields": ["content"], "mirostat": 2}),
        ("/infill", {"input_prefix": "a", "input_suffix": "b", "input_extra": [{"filename": "f", "text": "c"}]}),
        ("/tokenize", {"content": "é<|im_end|>", "with_pieces": True, "add_special": True}),
        ("/detokenize", {"tokens": [195, 256]}),
        ("/apply-template", {"messages": history("{}"), "tools": TOOLS, "chat_template_kwargs": {"a": 1}}),
        ("/embedding", {"content": ["a", [1]], "embd_normalize": -1}),
        ("/rerank", {"query": "a", "documents": ["b", {"text": "c"}], "top_n": 1, "truncate": True}),
    ]
    yield from requests(posts, ["/health", "/props", "/slots", "/metrics", "/lora-adapters"])
    yield "adapters", {"path": "/lora-adapters", "body": []}, b""
    yield "adapter?", {"path": "/lora-adapters", "body": [{"id": 0, "scale": 0.5}]}, b""


def replies():
    """Each family's signs, as src/text/replies/family.cpp lists them, and a call in its form."""
    given = json.dumps(ARGUMENTS, ensure_ascii=False)
    named = f'{{"name": "get", "arguments": {given}}}'
    tagged = "<function=get>\n<parameter=a>\nx\n</parameter>\n<parameter=l>\n[1]\n</parameter>\n</function>"
    deepseek = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>".format
    calls = {
        "generic": f"<tool_call>{named}</tool_call>",
        "<tool_call></tool_call>": f"<tool_call>\n{named}\n</tool_call>\n<tool_call>\n{named}\n</tool_call>",
        "<tool_call><parameter=": f"<tool_call>\n{tagged}\n</tool_call>",
        "<seed:tool_call><seed:think>": f"<seed:think>a</seed:think><seed:tool_call>\n{tagged}\n</seed:tool_call>",
        "<tool_call><arg_key>": "<tool_call>get<arg_key>n</arg_key><arg_value>2</arg_value></tool_call>",
        '<|start_header_id|>"parameters": ': f'<|python_tag|>{{"name": "get", "parameters": {given}}}',
        "<|start_header_id|><function=": f"<function=get>{given}</function>",
        "[TOOL_CALLS][ARGS][THINK]": f"[THINK]a[/THINK]b[TOOL_CALLS]get[CALL_ID]a1[ARGS]{given}",
        "<minimax:tool_call>": '<minimax:tool_call>\n<invoke name="get">\n<parameter name="a">x</parameter>\n'
        "</invoke>\n</minimax:tool_call>",
        "<start_function_call>": "<start_function_call>call:get{a:<escape>x<escape>}<end_function_call>",
        "<tool_calls>[": f"<tool_calls>[{named}]</tool_calls>",
        "<TOOLCALL>": f"<TOOLCALL>[{named}]</TOOLCALL>",
        "[TOOL_CALLS]": f"[TOOL_CALLS] [{named}, {named}]",
        "<｜tool▁calls▁begin｜>```json": deepseek(f"function<｜tool▁sep｜>get\n```json\n{given}\n```"),
        "<｜tool▁calls▁begin｜>": deepseek(f"get<｜tool▁sep｜>{given}"),
        "｜DSML｜": '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="get">\n<｜DSML｜parameter name="n" string="false">2'
        "</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
        "<|tool_call><|channel>": '<|channel>thought\na<channel|><|tool_call>call:get{a:<|"|>x<|"|>,l:[1,{k:null}]}'
        "<tool_call|>",
        "<|tool_calls_section_begin|>": "<|tool_calls_section_begin|><|tool_call_begin|>functions.get:0"
        f"<|tool_call_argument_begin|>{given}<|tool_call_end|><|tool_calls_section_end|>",
        "<|channel|>analysis to=": "<|channel|>analysis<|message|>a<|end|><|start|>assistant"
        f"<|channel|>commentary to=functions.get json<|message|>{given}",
        "<|START_ACTION|><|START_THINKING|>": "<|START_THINKING|>a<|END_THINKING|><|START_RESPONSE|>b<|END_RESPONSE|>"
        f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "get", "parameters": {given}}}]<|END_ACTION|>',
    }
    for number, (signs, call) in enumerate(calls.items()):
        template = TEMPLATE.replace("SIGNS", signs).replace("EXAMPLE", json.dumps(call, ensure_ascii=False))
        for thought, controls in [
            ("", []),
            ("<think>\nHm é\n</think>\n\nSo: ", ["<think>", "<tool_call>", "[TOOL_CALLS]"]),
        ]:
            body = {"template": template, "controls": controls, "word_size": 5, "stop": ["So!"], "tool_choice": "auto"}
            yield (
                f"{number}-{len(controls)}",
                body | {"messages": history("{}"), "tools": TOOLS},
                (thought + call).encode(),
            )
