"""Compares Lamina with `sentence-transformers` and `transformers` on real encoders and T5, or records their answers."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer
from transformers import AutoModel, AutoModelForSeq2SeqLM

import real_encoders as real
from real_models import answer_file
from zoo.program import Program
from zoo.sketch import sketch


def check_embedder(lamina: Program | None, model: str) -> bool:
    expected = SentenceTransformer(model, device="cpu").encode(real.DOCUMENTS)
    if lamina is None:
        np.save(answer_file(model, ".npy"), expected)
        return True
    cosine = real.least_cosine(real.embeddings(lamina, model), expected)
    print(f"{model}: cosine at least 1 - {1 - cosine:.1e} on {len(expected)} texts")
    return cosine >= real.LEAST_COSINE


def check_reranker(lamina: Program | None, model: str) -> bool:
    pairs = [(real.QUERY, document) for document in real.DOCUMENTS]
    expected = CrossEncoder(model, device="cpu").predict(pairs, activation_fn=torch.nn.Identity())
    if lamina is None:
        answer_file(model, ".json").write_text(json.dumps(expected.tolist()) + "\n")
        return True
    error = np.abs(real.scores(lamina, model) - expected).max()
    print(f"{model}: scores within {error:.1e} on {len(expected)} documents")
    return error < real.SCORE_LIMIT


def check_encoder(lamina: Program | None, model: str) -> bool:
    ids = [encoding.ids for encoding in Tokenizer.from_pretrained(model).encode_batch(real.SHORT_TEXTS)]
    network = AutoModel.from_pretrained(model, dtype=torch.float32)
    expected = np.vstack([network(torch.tensor([text])).last_hidden_state[0].numpy() for text in ids])
    if lamina is None:
        answer_file(model, ".json").write_text(json.dumps(ids) + "\n")
        np.save(answer_file(model, ".npy"), sketch(expected))
        return True
    if real.token_ids(lamina, model) != ids:
        print(f"{model}: token ids DIFFER")
        return False
    errors = np.linalg.norm(real.hidden_states(lamina, model) - expected, axis=1) / np.linalg.norm(expected, axis=1)
    print(f"{model}: token ids equal; hidden states within {errors.max():.1e} on {len(errors)} rows")
    return errors.max() < real.HIDDEN_LIMIT


def check_translator(lamina: Program | None, model: str) -> bool:
    tokenizer = Tokenizer.from_pretrained(model)
    network = AutoModelForSeq2SeqLM.from_pretrained(model, dtype=torch.float32)
    prompts = [torch.tensor([tokenizer.encode(task).ids]) for task in real.TASKS]
    replies = [network.generate(ids, max_new_tokens=real.MOST_NEW_TOKENS, do_sample=False)[0] for ids in prompts]
    expected = [tokenizer.decode(reply.tolist()) for reply in replies]
    if lamina is None:
        answer_file(model, ".json").write_text(json.dumps(expected) + "\n")
        return True
    same = sum(got == wanted for got, wanted in zip(real.replies(lamina, model), expected))
    print(f"{model}: {same} of {len(expected)} greedy texts the same, {sum(len(r) - 1 for r in replies)} tokens in all")
    return same == len(expected)


@torch.no_grad()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lamina", type=Path, help="the executable")
    parser.add_argument("--record", action="store_true", help="write the libraries' answers, and compare nothing")
    arguments = parser.parse_args()
    lamina = None if arguments.record else Program(arguments.lamina.resolve())
    passed = [check_embedder(lamina, model) for model in real.EMBEDDERS]
    passed += [check_reranker(lamina, real.RERANKER), check_encoder(lamina, real.ENCODER)]
    passed += [check_translator(lamina, real.TRANSLATOR)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
