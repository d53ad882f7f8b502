"""Encoders and T5 from Hugging Face folders, against GGUF files of the same weights; and T5 as a user runs it."""

import json

import numpy as np
import pytest

import small_encoders as small
from zoo.files import write_model

TOKENS = ["--tokens", "9,30,7,41,12,5"]


def assert_same(lamina, tmp_path, built, config, tensors):
    folder = small.write_folder(tmp_path / "folder", config, tensors)
    assert not lamina("logits", "-m", folder, *TOKENS, "-o", tmp_path / "rows.npy").stderr
    expected = lamina.logits("-m", write_model(tmp_path / "m.gguf", built), *TOKENS)
    assert np.array_equal(np.load(tmp_path / "rows.npy"), expected)
    return folder


@pytest.mark.parametrize("prefixed", [False, True])
@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "xlm-roberta"])
def test_encoders(lamina, tmp_path, family, prefixed):
    built = small.bert()
    config, names = small.BERT_CONFIG | {"model_type": family}, small.BERT_NAMES
    if family == "distilbert":
        del built.tensors["token_types.weight"]
        config, names = small.DISTILBERT_CONFIG, small.DISTILBERT_NAMES
    prefix = family.removeprefix("xlm-") + "." if prefixed else ""
    tensors = small.bert_tensors(built, names, prefix)
    if "roberta" in family:
        name = prefix + "embeddings.position_embeddings.weight"
        tensors[name] = np.vstack([built.noise(32, 2), tensors[name]])
        config |= {"max_position_embeddings": small.POSITIONS + 2}
    if family == "bert" and prefixed:
        tensors = {
            n.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): x for n, x in tensors.items()
        }
    tensors |= {name: built.noise(32, 1) for name in [prefix + "pooler.dense.weight", "classifier.weight"]}
    folder = assert_same(lamina, tmp_path, built, config | {"architectures": ["ForTokenClassification"]}, tensors)
    assert "cannot score" in lamina.error("rerank", "-m", folder, "-q", "a", "b")


@pytest.mark.parametrize("is_original", [True, False])
def test_t5(lamina, tmp_path, is_original):
    built = small.t5(gated=not is_original, tied=is_original)
    later = {} if is_original else {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    folder = assert_same(lamina, tmp_path, built, small.T5_CONFIG | later, small.t5_tensors(built))
    assert "see `lamina run`" in lamina.error("embed", "-m", folder, "a")


def test_t5s_encoder_alone(lamina, tmp_path):
    built = small.t5()
    built.tensors = {name: x for name, x in built.tensors.items() if not name.startswith("dec.")}
    built.metadata = {key.replace("t5.", "t5encoder."): value for key, value in built.metadata.items()}
    built.metadata["general.architecture"] = "t5encoder"
    assert_same(lamina, tmp_path, built, small.T5_CONFIG, small.t5_tensors(built))


def test_t5_answers_each_prompt_on_its_own(lamina, tmp_path):
    path = write_model(tmp_path / "m.gguf", small.t5(tied=False))
    prompts, flags = ["a cat", "the dog ran", "a cat"], ["-m", path, "-n", 12, "--ignore-eos"]
    lines = lamina("batch", *flags, input="\n".join(json.dumps({"prompt": prompt}) for prompt in prompts)).stdout
    results = [json.loads(line) for line in lines.splitlines()]
    for prompt, result in zip(prompts, results, strict=True):
        tokens = json.loads(lamina("tokenize", "-m", path, "--ids", "--no-bos", "-p", prompt).stdout)
        assert result["prompt_tokens"] == len(tokens) + 1
        done = lamina("run", *flags, "--temp", 0, "-p", prompt, input=b"")
        assert done.stdout.decode().removesuffix("\n") == result["text"].removesuffix("\n")
        assert b"continues" not in done.stderr
    assert results[0]["text"] != results[1]["text"]
    assert "--context-shift" in lamina.error("run", *flags, "--context-shift", "-p", "a")
    assert "the prompt is empty" in lamina.error("run", *flags, "-p", "")
