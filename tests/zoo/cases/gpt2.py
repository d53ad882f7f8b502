"""GPT-2 and StarCoder, which learn their positions."""

from zoo.table import BIASED_ENDS, CENTERED, GPT, UNGROUPED, Row, register

# fmt: off
register({
    "gpt2": Row(CENTERED | {"attention.head_count_kv": None}, GPT, f"{BIASED_ENDS} position_embd",
                UNGROUPED | {"context": 512}),
    "starcoder": Row(CENTERED, GPT, "token_embd output_norm+ position_embd", {"kv_heads": 1, "context": 256}),
})
# fmt: on
