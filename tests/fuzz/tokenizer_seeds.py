"""Seeds for the targets of the tokenizers."""

import base64
import re
import struct

from literals import ROOT
from zoo.vocabulary import CHATML

TEXT = "<s> Ab abb's\r\n\n  1234567 é e\u0301 日本 🙂 <t> a<dna>ACGTACg</dna> ▁b".encode() + b"\xe6\x97 \xff"
PIECES = ["▁", "a", "b", "ab", "▁a", "▁ab", "é", "日", "\n", "Ġ", "Ġa"]
MERGES = ["a b", "▁ a", "▁a b", "Ġ a"]


def character_map() -> bytes:
    """The one rule that A becomes ab: see src/text/tokenizer/character_map.h."""
    cells = [65 << 10 ^ 1 << 10, 65 | 0x100 | 3 << 10, 1 << 31]
    return struct.pack("<4I", 12, *cells) + b"ab\0"


def vocabularies():
    split = {"lamina.split_patterns": [r"\p{N}{1,3}", r"(?i:'s)|[^\s\d]+\z"], "lamina.split_modes": ["isolate"] * 2}
    merges = {"ggml.pre": "gpt-2", "ggml.merges": MERGES}
    kinds = {
        "llama": {"bytes": True, "lamina.rstrip_token_ids": [1], "lamina.lstrip_token_ids": [3]},
        "llama+merges": {"lamina.merges": MERGES, "lamina.space_prefix": "where_missing", "chat_template": CHATML},
        "gpt2": merges,
        "gpt2+split": merges | split | {"lamina.nfc": True},
        "gemma4": merges,
        "whitespace": merges | {"ggml.pre": "whitespace", "ggml.normalizer.lowercase": True},
        "hybriddna": merges,
        "t5": {"ggml.precompiled_charsmap": list(character_map()), "ggml.remove_extra_whitespaces": True},
        "t5+words": split | {"ggml.precompiled_charsmap": list(character_map()), "lamina.map_graphemes": True},
        "plamo2": split | {"bytes": True},
        "bert": {"ggml.cls_token_id": 1, "ggml.seperator_token_id": 2, "lamina.longest_word": 9},
        "rwkv": {},
    }
    for name, keys in kinds.items():
        more = {"hybriddna": ["<dna>", "</dna>", "<oov>", "ACGTAC\ue000"], "rwkv": [r"\xe6\x97", r"\n"]}.get(name, [])
        tokens = ["<unk>", "<s>", "</s>", "<t>", *PIECES, *more]
        usual = {
            "ggml.model": name.split("+")[0],
            "ggml.tokens": tokens,
            "ggml.token_type": [2, 3, 3, 4] + [1] * (len(tokens) - 4),
            "ggml.scores": [-0.5 * n for n in range(len(tokens))],
            "ggml.unknown_token_id": 0,
            "ggml.bos_token_id": 1,
        }
        yield name, usual | keys, TEXT


def texts():
    rules = re.findall(r'^    \{"([\w.-]+)', (ROOT / "src/text/tokenizer/split_rules.cpp").read_text(), re.M)
    for rule in rules:
        if rule not in ("gemma4", "sarvam-moe", "whitespace"):  # whose units are characters
            yield rule, ["gpt2", rule], TEXT.replace("▁".encode(), b"")
    for kind in ("llama", "plamo2", "rwkv", "t5"):
        yield kind, [kind, ""], TEXT.replace("▁".encode(), b"")


def spoken_texts():
    yield "prose", None, "“Don’t,” said Zoë. Straße & café: well-known? Yes!".encode()
    yield "numbers", None, b"On the 21st, -1,234.50 or 7% of 1000000000000 was $3, at 10:05."


def tokenizer_files():
    def steps(name, *items):
        return {"type": "Sequence", name: list(items)}

    ids = {token: id for id, token in enumerate(["<unk>", "<s>", "</s>", "<t>", *PIECES, "##b", "<0x0A>"])}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    split = {"type": "Split", "pattern": {"Regex": r"\s+(?!\S)|\p{L}+"}, "behavior": "Isolated", "invert": False}
    one, text = {"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}
    template = {
        "type": "TemplateProcessing",
        "single": [one, text],
        "pair": [one, text, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
    }
    pairs = {"type": "BPE", "vocab": ids, "merges": [merge.split() for merge in MERGES]}
    files = {
        "bytes": {
            "model": pairs,
            "normalizer": {"type": "NFC"},
            "pre_tokenizer": steps(
                "pretokenizers", {"type": "Digits"}, split, {"type": "ByteLevel", "add_prefix_space": False}
            ),
            "post_processor": steps("processors", {"type": "ByteLevel"}, template),
        },
        "pieces": {
            "model": pairs | {"unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True},
            "pre_tokenizer": metaspace,
            "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]},
        },
        "unigram": {
            "model": {
                "type": "Unigram",
                "unk_id": 0,
                "byte_fallback": True,
                "vocab": [[t, -n / 4] for t, n in ids.items()],
            },
            "normalizer": steps(
                "normalizers",
                {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(character_map()).decode()},
                {"type": "Strip", "strip_left": False, "strip_right": True},
                {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "},
            ),
            "pre_tokenizer": steps("pretokenizers", {"type": "WhitespaceSplit"}, metaspace),
            "post_processor": template,
        },
        "words": {
            "model": {"type": "WordPiece", "vocab": ids, "unk_token": "<unk>", "max_input_chars_per_word": 9},
            "normalizer": {"type": "BertNormalizer", "lowercase": True},
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["<s>", 1], "sep": ["</s>", 2]},
        },
    }
    added = [{"id": 1, "content": "<s>", "special": True}, {"id": 3, "content": "<t>", "lstrip": True}]
    others = {
        "tokenizer_config.json": {
            "added_tokens_decoder": {"20": {"content": "<e>", "special": True}},
            "bos_token": {"content": "<s>"},
            "eos_token": "</s>",
            "chat_template": [{"name": "default", "template": CHATML}],
        },
        "generation_config.json": {"eos_token_id": [2, 20], "suppress_tokens": [3]},
    }
    for name, file in files.items():
        yield name, {"tokenizer.json": file | {"added_tokens": added}} | others, TEXT
    lines = '["<unk>", 0, "UNKNOWN"]\n["a", -1.5]\n["<0x00>", 0, "BYTE"]\n'
    yield (
        "lines?",
        {"tokenizer.jsonl": lines, "tokenizer_config.json": {"break_around_repeated_chars_threshold": 3}},
        TEXT,
    )
