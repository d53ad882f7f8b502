"""Compares Lamina with `tokenizers` and `transformers` on real models, and can record their answers."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

import real_models as real
from zoo.program import Program
from zoo.sketch import sketch


@torch.no_grad()
def reference_answers(model: str) -> tuple[dict, np.ndarray]:
    """The logits are those of the prompt and its greedy continuation."""
    tokenizer = Tokenizer.from_pretrained(model)
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in real.TEXTS]
    prompt = torch.tensor([ids[0]])
    tokens = network.generate(
        prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=real.GREEDY_TOKENS, do_sample=False
    )
    greedy = tokens[0, len(ids[0]) :].tolist()
    if len(greedy) < real.GREEDY_TOKENS:
        sys.exit(f"{model} ends its text after {len(greedy)} tokens; choose another prompt")
    return {"ids": ids, "greedy": greedy, "text": tokenizer.decode(greedy)}, network(tokens).logits[0].numpy()


def compare(lamina: Program, model: str, answers: dict, expected: np.ndarray) -> bool:
    same_ids = [real.token_ids(lamina, model, text) for text in real.TEXTS] == answers["ids"]
    got = real.logits(lamina, model, answers["ids"][0] + answers["greedy"])
    errors = np.linalg.norm(got - expected, axis=1) / np.linalg.norm(expected, axis=1)
    same_tokens = (got[-real.GREEDY_TOKENS - 1 : -1].argmax(1) == answers["greedy"]).sum()
    same_text = real.greedy_text(lamina, model).removesuffix("\n") == answers["text"].removesuffix("\n")
    print(
        f"{model}: token ids {'equal' if same_ids else 'DIFFER'}; "
        f"logits within {errors.max():.1e} (median {np.median(errors):.1e}) on {len(errors)} rows; "
        f"{same_tokens} of {real.GREEDY_TOKENS} greedy tokens the same; text {'equal' if same_text else 'DIFFERS'}"
    )
    return same_ids and errors.max() < real.LOGITS_LIMIT and same_tokens == real.GREEDY_TOKENS and same_text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lamina", type=Path, help="the executable")
    parser.add_argument("--record", action="store_true", help="write the libraries' answers, and compare nothing")
    arguments = parser.parse_args()
    passed = True
    for model in real.MODELS:
        answers, logits = reference_answers(model)
        if arguments.record:
            real.answer_file(model, ".json").write_text(json.dumps(answers) + "\n")
            np.save(real.answer_file(model, ".npy"), sketch(logits))
        else:
            passed &= compare(Program(arguments.lamina.resolve()), model, answers, logits)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
