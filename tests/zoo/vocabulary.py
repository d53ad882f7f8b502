"""The tokenizer of every case: SentencePiece with byte fallback, which takes any text."""

NORMAL, UNKNOWN, CONTROL, BYTE = 1, 2, 3, 6
ALPHABET = "▁abcdefghijklmnopqrstuvwxyz"
RESERVED = {"<unk>": "unknown", "<s>": "bos", "</s>": "eos", "<|im_start|>": "", "<|im_end|>": "", "<mask>": "mask"}

_TURN = "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"
_REPLY = "<|im_start|>assistant\n"
CHATML = "{% for m in messages %}" + _TURN + "{% endfor %}{% if add_generation_prompt %}" + _REPLY + "{% endif %}"


def piece(rank: int) -> str:
    """Pieces are ranked by length, then by the alphabet."""
    stem, last = divmod(rank, len(ALPHABET))
    return (piece(stem - 1) if stem else "") + ALPHABET[last]


def tokenizer_keys(size: int) -> dict:
    kinds = dict.fromkeys(RESERVED, CONTROL) | {"<unk>": UNKNOWN} | {f"<0x{n:02X}>": BYTE for n in range(256)}
    kinds |= {piece(rank): NORMAL for rank in range(size - len(kinds))}
    keys = {"model": "llama", "tokens": list(kinds), "scores": [-float(n) for n in range(size)]}
    keys["token_type"] = list(kinds.values())
    keys |= {f"{role}_token_id": token for token, role in enumerate(RESERVED.values()) if role}
    return {f"tokenizer.ggml.{key}": value for key, value in keys.items()} | {"tokenizer.chat_template": CHATML}
