"""The commands that generate no text."""

import json
import re
import statistics

import numpy as np
import pytest

from zoo import CASES, gguf
from zoo.model import Model

TEXT = "the quick brown fox jumps over the lazy dog, and then it sleeps. " * 4


def figures(output):
    return {name: float(value) for name, value in re.findall(r"^(\D+?) +([\d.]+)", output, re.M)}


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits.astype(np.float64), axis=-1, keepdims=True)


def test_tokenize_needs_only_a_vocabulary(lamina, tmp_path):
    vocabulary = gguf.write(tmp_path / "vocabulary.gguf", Model(CASES["llama"]).metadata, {})
    tokenize = ["tokenize", "-m", vocabulary, "-p", "A<|im_end|>"]
    assert json.loads(lamina(*tokenize, "--ids").stdout) == [1, 262, 71, 4]
    assert json.loads(lamina(*tokenize, "--ids", "--no-bos", "--no-escape").stdout) == [262, 71, 4]
    assert 4 not in json.loads(lamina(*tokenize, "--ids", "--no-parse-special").stdout)
    assert lamina(*tokenize).stdout.splitlines()[2].split() == ["71", '"A"']


def test_template_adds_nothing(lamina, tmp_path):
    (source := tmp_path / "chat.jinja").write_text("{{ names | join('+') }}")
    (variables := tmp_path / "variables.json").write_text('{"names": ["a", "b"]}')
    assert lamina("template", "--template", source, "--variables", variables).stdout == "a+b"
    source.write_text("{% if %}")
    assert "chat.jinja" in lamina.error("template", "--template", source)


def test_inspect(lamina, model_file):
    built = Model(CASES["plamo3"])
    shown = lamina("inspect", model_file("plamo3"), "-c", 256, "--kv-type", "q8_0", "-ctk", "f32").stdout
    assert re.search(r'general.architecture +"plamo3"', shown)
    assert re.search(rf"token_embd.weight +f32 +{built.d} x {built.vocab}", shown)
    assert f"{len(built.tensors)} tensors" in shown
    assert f"window of {built.window}" in shown and "f32, q8_0" in shown and "256 tokens" in shown


def test_inspect_shows_a_model_that_cannot_run(lamina, reciter):
    done = lamina("inspect", reciter("a", {"general.architecture": "unheard-of"}), check=False)
    assert done.returncode == 1 and "token_embd.weight" in done.stdout and "unheard-of" in done.stderr


def test_logits_of_the_last_rows_and_in_chunks(lamina, model):
    arguments = ["-m", model, "--tokens", "7,8,9,10,11"]
    whole = lamina.logits(*arguments)
    assert whole.shape == (5, 384) and whole.dtype == np.float32
    assert np.array_equal(lamina.logits(*arguments, "--last", 2, "--chunk", 2), whole[-2:])
    assert lamina.logits(*arguments, "--hidden").shape == (5, Model(CASES["llama"]).d)


def test_logits_keeps_its_input(lamina, reciter):
    path = reciter("a")
    before = path.read_bytes()
    assert "overwrite" in lamina.error("logits", "-m", path, "--tokens", 1, "-o", path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(("case", "flag"), [("llama+lora", "--lora"), ("plamo3+steered", "--control-vector")])
def test_the_scale_of_an_adapter(lamina, case_files, case, flag):
    files = case_files(case)
    arguments, adapter = ["-m", files.model, "--tokens", "7,8,9"], files.adapters[1]
    plain, adapted = lamina.logits(*arguments), lamina.logits(*arguments, flag, adapter)
    assert not np.allclose(plain, adapted, atol=0.01)
    assert np.array_equal(lamina.logits(*arguments, f"{flag}-scaled", f"{adapter}:1"), adapted)
    assert np.allclose(lamina.logits(*arguments, f"{flag}-scaled", f"{adapter}:0"), plain, atol=1e-4)


def test_bench(lamina, model):
    arguments = ["bench", "-m", model, "-p", "8,40", "-n", 4, "-d", 3, "--parallel", 3, "-r", 2]
    records = json.loads(lamina(*arguments, "-o", "json").stdout)
    sizes = [(r["n_prompt"], r["n_gen"], r["n_depth"], r["n_parallel"]) for r in records]
    assert sizes == [(8, 0, 3, 3), (40, 0, 3, 3), (0, 4, 3, 3)]
    for record in records:
        assert record["avg_ts"] == pytest.approx(statistics.mean(record["samples_ts"]))
        assert record["stddev_ts"] == pytest.approx(statistics.stdev(record["samples_ts"]))
    assert re.findall(r"^\| (prompt|generate) ", lamina(*arguments, "-p", 0).stdout, re.M) == ["generate"]


def test_bench_profile_counts_each_product_once(lamina, model):
    arguments = ["bench", "-m", model, "-p", 0, "-n", 5, "-d", 20, "-r", 2, "--profile"]
    profile = json.loads(lamina(*arguments, "-o", "json").stdout)[0]["profile"]
    shapes = re.findall(r"ffn_down.weight\s+\S+\s+(\d+) x (\d+)", lamina("inspect", "-m", model).stdout)
    down = [op["effort"] for op in profile["ops"] if op["name"].startswith("ffn_down")]
    assert sum(effort["float_products"] for effort in down) == 5 * sum(int(a) * int(b) for a, b in shapes) > 0
    assert all(limit > 0 for limit in profile["limits"].values())
    assert re.search(r"\| +\d+% \| (memory|arithmetic) +\| Attend \|", lamina(*arguments).stdout)
    assert "--device cpu" in lamina.error(*arguments, "--device", "reference")


def test_perplexity_and_divergence_follow_from_the_logits(lamina, model):
    tokens = json.loads(lamina("tokenize", "-m", model, "--ids", "-p", TEXT).stdout)
    chunks = [[1, *tokens[start + 1 : start + 32]] for start in (0, 32, 64)]
    targets = np.concatenate([chunk[17:] for chunk in chunks])

    def predictions(*flags):
        rows = [lamina.logits("-m", model, "--tokens", ",".join(map(str, chunk)), *flags)[16:-1] for chunk in chunks]
        return log_softmax(np.concatenate(rows))

    base, rounded = predictions(), predictions("--quantize", "q4_0")
    arguments = ["-m", model, "--quantize", "q4_0", "--base-model", model, "-c", 32, "--chunks", 3]
    assert figures(lamina("perplexity", *arguments, "-f", "-", input=TEXT).stdout) == {
        "tokens scored": 45,
        "perplexity": pytest.approx(np.exp(-rounded[range(45), targets].mean()), rel=1e-5),
        "base perplexity": pytest.approx(np.exp(-base[range(45), targets].mean()), rel=1e-5),
        "KL divergence": pytest.approx((np.exp(base) * (base - rounded)).sum(axis=1).mean(), abs=2e-6),
        "same top token": pytest.approx(100 * (base.argmax(axis=1) == rounded.argmax(axis=1)).mean(), abs=0.01),
    }


def test_perplexity_refuses_what_it_cannot_score(lamina, model, model_file):
    assert "one chunk takes 512" in lamina.error("perplexity", "-m", model, "-f", "-", input="short")
    arguments = ["-m", model, "--base-model", model_file("llama+odd-q8_0"), "-c", 32, "-f", "-"]
    assert "another vocabulary" in lamina.error("perplexity", *arguments, input=TEXT)


def test_a_cached_model_serves_without_the_hub(lamina, model, tmp_path):
    repository, commit = tmp_path / "models--owner--name", "1" * 40
    (snapshot := repository / "snapshots" / commit).mkdir(parents=True)
    (snapshot / "model-F32.gguf").symlink_to(model)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    env = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert lamina("pull", "owner/name", env=env).stdout == f"{snapshot}/model-F32.gguf\n"
    assert lamina("tokenize", "-hf", "owner/name", "--ids", "-p", "A", env=env).stdout == "[1, 262, 71]\n"
    assert "owner/other" in lamina.error("pull", "owner/other", env=env)
