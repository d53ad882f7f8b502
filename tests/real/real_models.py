"""Real models, and the questions that both Lamina and the reference libraries answer about them."""

import json
from pathlib import Path

import numpy as np

from zoo.files import prompt_arguments

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"]
LOGITS_LIMIT = 1e-3
GREEDY_TOKENS = 64

PROMPT = (
    "The lighthouse stood on a rock two miles from the harbour, and for forty years the same keeper had climbed its "
    "212 steps every evening. He wound the clockwork, trimmed the wick and wrote the weather in a book. One night in "
    "November, when the wind had turned to the north, he saw"
)
TEXTS = [
    PROMPT,
    "  Don't STOP, we've   3.14159 and 1,000,000;\tI'LL pay $20!!!\r\n\r\n  \n",
    "def f(x_y):\n    return {'a': x_y->b, \"url\": 'http://a/b?c=1'}  # \\n\n",
    "naïve Größe e\u0301 İstanbul ½ ﬁn “quoted”\u00a0東京都に行きます。\u3000한국어 Привет مرحبا नमस्ते ภาษาไทย",
    "🙂 👩‍👩‍👧🇯🇵",
    "<|im_start|>user\nHello<|im_end|> <|endoftext|>after<|endoftext",
]


def answer_file(model: str, suffix: str) -> Path:
    return Path(__file__).with_name("answers") / (model.partition("/")[2] + suffix)


def token_ids(lamina, model: str, text: str) -> list[int]:
    return json.loads(lamina("tokenize", "-hf", model, "--ids", "--no-bos", input=text.encode()).stdout)


def logits(lamina, model: str, tokens: list[int]) -> np.ndarray:
    return lamina.logits("-hf", model, "--kv-type", "f32", *prompt_arguments(tokens))


def greedy_text(lamina, model: str) -> str:
    flags = ["--kv-type", "f32", "--raw", "--temp", 0, "-n", GREEDY_TOKENS, "-c", 256]
    return lamina("run", "-hf", model, *flags, "-p", PROMPT).stdout
