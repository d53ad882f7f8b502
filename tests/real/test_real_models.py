"""Real models against the answers that compare.py recorded from `tokenizers` and `transformers`."""

import json

import numpy as np
import pytest

import real_models as real
from zoo.sketch import row_errors

pytestmark = pytest.mark.download


@pytest.fixture(scope="module", params=real.MODELS)
def model(request, lamina):
    lamina("pull", request.param, timeout=1800)
    return request.param


@pytest.fixture
def answers(model):
    return json.loads(real.answer_file(model, ".json").read_text())


def test_token_ids(lamina, model, answers):
    assert [real.token_ids(lamina, model, text) for text in real.TEXTS] == answers["ids"]


def test_logits(lamina, model, answers):
    logits = real.logits(lamina, model, answers["ids"][0] + answers["greedy"])
    assert row_errors(logits, np.load(real.answer_file(model, ".npy"))).max() < real.LOGITS_LIMIT
    assert logits[-real.GREEDY_TOKENS - 1 : -1].argmax(1).tolist() == answers["greedy"]


def test_greedy_text(lamina, model, answers):
    assert real.greedy_text(lamina, model).removesuffix("\n") == answers["text"].removesuffix("\n")
