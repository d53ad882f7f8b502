"""A model whose replies are known: each token has one successor, so the prompt's last token chooses the reply."""

import itertools

import numpy as np

from zoo.cases.parts import decoder
from zoo.files import write_model
from zoo.model import Case, Model

THOUGHT = "I must look."
CALLS = [("weather", {"city": "Paris"}), ("weather", {"city": "東京"})]
GREETING = "Hello there, **friend**. <b>Bye</b>"
VERDICT = "It is sunny."
PLAN = "A table would suit this."
CODE = 'for city in cities:\n    print(f"<{city}>")'

# By the marker that the template ends with. No token may occur twice.
REPLIES = {
    "<|with_tools|>": [
        "<think>\nI", " must look", ".\n</think>\n\n<tool", '_call>\n{"name": "wea', 'ther", "arguments": {"city": "Pa',
        'ris"}}\n</tool_call>\n', '<tool_call>\n{"name": "weather", ', '"arguments": {"city": "東京"}}\n</tool_call>',
    ],
    "<|after_results|>": ["It ", "is sun", "ny."],
    "<|plain|>": ["Hello", " there,", " **fri", "end**.", " <b>Bye</b>"],
    "<|markdown|>": [
        f"<think>\n{PLAN}\n</think>\n\n## Wea", "ther\n\n| City | °C |\n|---|--:|\n| Par",
        "is | 21 |\n| 東京 | 9 |\n\n``", f"`python\n{CODE}\n```\n\n1. Take a *coat*\n   - or `two`\n",
        "2. See https://example.com\n\n> Rain is rare.",
    ],
}  # fmt: skip

TEMPLATE = """
{%- if tools %}<|im_start|>system
Call tools as <tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
<tools>{% for tool in tools %}{{ tool | tojson }}{% endfor %}</tools><|im_end|>
{% endif %}
{%- for m in messages %}<|im_start|>{{ m.role }}
{% if m.reasoning_content %}<think>
{{ m.reasoning_content }}
</think>

{% endif %}{{ m.content }}
{%- for call in m.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% if enable_thinking is false %}<think>

</think>

{% endif %}
{{- '<|after_results|>' if messages[-1].role == 'tool' else '<|with_tools|>' if tools
   else '<|markdown|>' if 'Markdown' in (messages[-1].content or '') else '<|plain|>' }}{% endif %}"""

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CONTROL, WIDTH = 3, 32


def define(m: Model) -> None:
    decoder(m, 1e4)
    m.attention("blk.0")
    m.mlp("blk.0")
    for name in ("blk.0.attn_output", "blk.0.ffn_down", "token_embd", "output"):
        m.tensors[f"{name}.weight"][:] = 0
    m.tensors["output_norm.weight"][:] = 1
    m.metadata["tokenizer.chat_template"] = TEMPLATE

    spellings, types = m.metadata["tokenizer.ggml.tokens"], m.metadata["tokenizer.ggml.token_type"]
    end = spellings.index("<|im_end|>")
    embedding, output = m.tensors["token_embd.weight"], m.tensors["output.weight"]
    columns, ids = itertools.count(1), itertools.count(m.vocab - 1, -1)
    embedding[:, 0], output[end, 0] = 1, 5  # any other token is followed by the end
    for marker, pieces in REPLIES.items():
        chain = [next(ids) for _ in range(len(pieces) + 1)]
        types[chain[0]] = CONTROL
        for token, spelling, successor in zip(chain, [marker, *pieces], [*chain[1:], end], strict=True):
            spellings[token] = spelling.replace(" ", "▁")
            column = next(columns)
            embedding[token], output[successor, column] = np.eye(WIDTH)[column], 5


def write_scripted(path):
    shape = {"heads": 1, "kv_heads": 1, "head_dim": WIDTH, "ff": WIDTH, "layers": 1}
    return write_model(path, Model(Case("scripted", "llama", define, shape=shape)))
