"""Real encoders and T5, and the questions that both Lamina and the reference libraries answer about them."""

import json

import numpy as np

from real_models import PROMPT, TEXTS

EMBEDDERS = ["sentence-transformers/all-MiniLM-L6-v2", "intfloat/e5-small-v2"]
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
ENCODER = "FacebookAI/xlm-roberta-base"
TRANSLATOR = "google/flan-t5-small"

LEAST_COSINE = 0.9999
SCORE_LIMIT = 1e-3
HIDDEN_LIMIT = 1e-3
MOST_NEW_TOKENS = 48

LONG_TEXT = " ".join([PROMPT] * 12)  # past every model's length
SHORT_TEXTS = TEXTS[:5]
QUERY = "Who looked after the lighthouse?"
DOCUMENTS = [*SHORT_TEXTS, "A keeper looked after the lighthouse.", LONG_TEXT]
TASKS = [
    "translate English to German: The keeper climbed the steps every evening, and wrote the weather in a book.",
    f"summarize: {' '.join([PROMPT] * 3)}",  # further than the last bucket of positions
    "Answer step by step: a lighthouse has 212 steps, and I have climbed 12. How many are left?",
]


def _records(lamina, *arguments) -> list[dict]:
    records = [json.loads(line) for line in lamina(*arguments).stdout.split("\n")[:-1]]
    return sorted(records, key=lambda record: record["index"])


def embeddings(lamina, model: str) -> np.ndarray:
    return np.float32([r["embedding"] for r in _records(lamina, "embed", "-hf", model, "--truncate", *DOCUMENTS)])


def scores(lamina, model: str) -> np.ndarray:
    records = _records(lamina, "rerank", "-hf", model, "--truncate", "-q", QUERY, *DOCUMENTS)
    return np.float32([record["score"] for record in records])


def token_ids(lamina, model: str) -> list[list[int]]:
    return [json.loads(lamina("tokenize", "-hf", model, "--ids", "-p", text).stdout) for text in SHORT_TEXTS]


def hidden_states(lamina, model: str) -> np.ndarray:
    records = _records(lamina, "embed", "-hf", model, "--pooling", "none", "--no-normalize", *SHORT_TEXTS)
    return np.vstack([np.float32(record["embedding"]) for record in records])


def replies(lamina, model: str) -> list[str]:
    return [lamina("run", "-hf", model, "-n", MOST_NEW_TOKENS, "-p", task).stdout.removesuffix("\n") for task in TASKS]


def least_cosine(got: np.ndarray, expected: np.ndarray) -> float:
    got, expected = got.astype(float), expected.astype(float)
    return ((got * expected).sum(1) / np.linalg.norm(got, axis=1) / np.linalg.norm(expected, axis=1)).min()
