"""The fuzzers' targets, each with its seeds and its words. tests/fuzz/target.cpp lists the same names."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import model_seeds
import request_seeds
import tokenizer_seeds
from literals import literals_in, words_in

# A name, the line of JSON if the target takes one, and the bytes after it. A name that ends in "?" may be refused.
Seed = tuple[str, object, bytes]


def jinja_templates():
    variables = next(text for text in literals_in("tests/text/jinja/render_test.cpp") if '"people"' in text)
    for number, text in enumerate(literals_in("tests/text/jinja/render_test.cpp")):
        if "{{" in text or "{%" in text:
            yield f"{number}?", json.loads(variables), text.encode()


def gbnf_grammars():
    for number, text in enumerate(literals_in("tests/text/grammar/grammar_test.cpp")):
        if "::=" in text:
            yield f"{number}?", "choices", text.encode()


def json_schemas():
    for number, text in enumerate(literals_in("tests/text/grammar/json_schema_test.cpp")):
        try:
            schema = json.loads(text.replace("'", '"'))
            json.dumps(schema, ensure_ascii=False, allow_nan=False).encode()
        except ValueError:
            continue
        if isinstance(schema, dict):
            yield f"{number}?", schema, b"\x01\x02\x80\x01\x20\x00" * 4


def disk_caches():
    for kind in range(8):
        yield str(kind), [kind, 1 << 20, [70, 1, 60, 2], [[kind, 0, 20], [kind + 3, 1, 50]]], b"junk"


@dataclass(frozen=True)
class Target:
    seeds: Callable[[], Iterable[Seed]]
    sources: str  # places in src, whose strings are its words
    more_words: tuple[str, ...] = ()

    def write_seeds(self, folder: Path) -> list[Path]:
        folder.mkdir(parents=True, exist_ok=True)
        paths = []
        for name, line, text in self.seeds():
            paths.append(folder / name)
            paths[-1].write_bytes(text if line is None else json.dumps(line).encode() + b"\n" + text)
        return paths

    def words(self) -> list[str]:
        return [*words_in(*(f"src/{source}" for source in self.sources.split())), *self.more_words]


def api(seeds: Callable[[], Iterable[Seed]]) -> Target:
    return Target(seeds, f"requests server/service server/apis/{seeds.__name__}")


TYPES = ("f32", "f16", "bf16", "q8_0", "q4_0", "q4_k", "i32")
LETTERS = ("\u0301", "\u200d", "İ", "ǅ", "\u0085", "\ufeff", "\U0010ffff", "한", "\u1100\u1161", "▁", "\0", "\r\n")
TARGETS = {
    "gguf": Target(model_seeds.gguf_files, "formats/gguf layers"),
    "model": Target(model_seeds.models, "layers models graph", TYPES),
    "safetensors": Target(model_seeds.safetensors_files, "formats/safetensors", ("4294967296", "18446744073709551615")),
    "folder": Target(model_seeds.folders, "formats/huggingface formats/safetensors", ("BF16", "F16")),
    "tokenizer-files": Target(tokenizer_seeds.tokenizer_files, "formats/huggingface/tokenizer", LETTERS),
    "vocabulary": Target(tokenizer_seeds.vocabularies, "text/tokenizer", LETTERS),
    "text": Target(tokenizer_seeds.texts, "text/tokenizer/token_roles.cpp", LETTERS),
    "speech": Target(tokenizer_seeds.spoken_texts, "speech", LETTERS),
    "jinja": Target(jinja_templates, "text/jinja", ("{{ ", " }}", "{% ", " %}", " if ", " in ", "|", *LETTERS)),
    "gbnf": Target(gbnf_grammars, "text/grammar/gbnf.cpp", (" root ", "\nx ::= ", "{2,}", "[^a]", "<[257]>", "()")),
    "schema": Target(json_schemas, "text/grammar/schema text/grammar/regular", ("#", "#/$defs/a", *LETTERS)),
    "reply": Target(request_seeds.replies, "text/replies requests/question_fields.cpp", ("\\u", "\\ud83d", *LETTERS)),
    "openai": api(request_seeds.openai),
    "anthropic": api(request_seeds.anthropic),
    "ollama": api(request_seeds.ollama),
    "llama": api(request_seeds.llama),
    "disk-cache": Target(disk_caches, "memory/slab_folder.cpp"),
}
