"""Real encoders and T5 against the answers that compare_encoders.py recorded from the reference libraries."""

import json

import numpy as np
import pytest

import real_encoders as real
from real_models import answer_file
from zoo.sketch import row_errors

pytestmark = pytest.mark.download


@pytest.fixture
def pulled(lamina, model):
    lamina("pull", model, timeout=1800)


def answers(model):
    return json.loads(answer_file(model, ".json").read_text())


@pytest.mark.parametrize("model", real.EMBEDDERS)
def test_embeddings(lamina, model, pulled):
    assert real.least_cosine(real.embeddings(lamina, model), np.load(answer_file(model, ".npy"))) >= real.LEAST_COSINE


@pytest.mark.parametrize("model", [real.RERANKER])
def test_scores(lamina, model, pulled):
    assert np.abs(real.scores(lamina, model) - answers(model)).max() < real.SCORE_LIMIT


@pytest.mark.parametrize("model", [real.ENCODER])
def test_token_ids_and_hidden_states(lamina, model, pulled):
    assert real.token_ids(lamina, model) == answers(model)
    assert row_errors(real.hidden_states(lamina, model), np.load(answer_file(model, ".npy"))).max() < real.HIDDEN_LIMIT


@pytest.mark.parametrize("model", [real.TRANSLATOR])
def test_greedy_replies(lamina, model, pulled):
    assert real.replies(lamina, model) == answers(model)
