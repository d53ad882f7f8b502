"""`embed` and `rerank`. Pooling and heads are computed here in numpy, from the rows that `logits` gives."""

import json
import math
import random
import subprocess

import numpy as np
import pytest

import small_encoders as small
from small_encoders import CLS, SEP, word_ids
from zoo import CASES
from zoo.files import write_model
from zoo.model import Model

TEXTS = ["a cat", "the dog ran home", "x"]
POOLINGS = {"mean": lambda x: x.mean(0), "cls": lambda x: x[0], "last": lambda x: x[-1], "none": lambda x: x}
JUDGE = "<|im_start|>Q:{query}\nD:{document}<|im_end|>"


def records(lamina, *arguments, **options):
    return [json.loads(line) for line in lamina(*arguments, **options).stdout.splitlines()]


def embed(lamina, model, *arguments, **options):
    found = records(lamina, "embed", "-m", model, *arguments, **options)
    return [np.float32(record["embedding"]) for record in found]


def scores(lamina, model, query, *arguments):
    found = records(lamina, "rerank", "-m", model, "-q", query, *arguments)
    return [record["score"] for record in sorted(found, key=lambda record: record["index"])]


def ids(lamina, model, text, *flags):
    return json.loads(lamina("tokenize", "-m", model, "--ids", "-p", text, *flags).stdout)


def hidden(lamina, model, tokens):
    return lamina.logits("-m", model, "--hidden", "--tokens", ",".join(map(str, tokens)))


def unit(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def linear(tensors, name, x):
    return x @ tensors[f"{name}.weight"].T + tensors.get(f"{name}.bias", 0)


def close(got, expected):
    np.testing.assert_allclose(got, expected, atol=2e-5, rtol=2e-5)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("bert") / "bert.gguf", small.bert())


@pytest.fixture(params=["encoder", "model"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_pooling(lamina, either, pooling):
    rows = hidden(lamina, either, ids(lamina, either, TEXTS[1]))
    flags = ["--pooling", pooling, "--kv-type", "f32" if either.name == "bert.gguf" else "f16", TEXTS[1]]
    expected = POOLINGS[pooling](rows)
    close(embed(lamina, either, *flags, "--no-normalize")[0], expected)
    close(embed(lamina, either, *flags, "--dimensions", 8)[0], unit(expected[..., :8]))


def test_a_decoder_pools_the_closing_token_that_its_file_asks_for(lamina, tmp_path):
    built = Model(CASES["llama"])
    built.metadata["tokenizer.ggml.add_eos_token"] = True
    path = write_model(tmp_path / "m.gguf", built)
    tokens = [1, *ids(lamina, path, "a cat", "--no-bos"), 2]
    close(embed(lamina, path, "a cat")[0], unit(hidden(lamina, path, tokens)[-1]))


@pytest.mark.parametrize("pooling", POOLINGS)
def test_packed_texts_give_the_bits_that_they_give_alone(lamina, either, pooling):
    pick = random.Random(0)
    texts = ["".join(pick.choices("abc d", k=pick.choice([1, 9, 40, 150]))) + "." for _ in range(70)]
    packed = embed(lamina, either, "--pooling", pooling, input="\n".join(texts))
    assert len(packed) == len(texts)
    for index in (0, 33, 69):
        assert np.array_equal(packed[index], embed(lamina, either, "--pooling", pooling, "-t", 1, texts[index])[0])


def test_every_way_in_and_out_gives_the_same(lamina, encoder, tmp_path):
    texts = [*TEXTS, "-[1,2]", "--"]
    expected = np.stack(embed(lamina, encoder, "--", *texts))
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(texts).encode())
    done = lamina("embed", "-m", encoder, "-f", tmp_path / "a.txt", "-o", tmp_path / "a.npy")
    assert np.array_equal(np.load(tmp_path / "a.npy"), expected) and "line 3: blank lines" in done.stderr

    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"id": [text], "text": text}) + "\n" for text in texts))
    lamina("embed", "-m", encoder, "-f", tmp_path / "a.jsonl", "-o", tmp_path / "out")
    found = [json.loads(line) for line in (tmp_path / "out").read_text().splitlines()]
    assert [(r["index"], r["line"], r["id"]) for r in found] == [(i, i + 1, [text]) for i, text in enumerate(texts)]
    assert np.array_equal(np.float32([record["embedding"] for record in found]), expected)
    assert "add --jsonl" in lamina("embed", "-m", encoder, input='{"text": "a"}').stderr

    lamina("embed", "-m", encoder, "-o", tmp_path / "a.npy", input="")
    assert np.load(tmp_path / "a.npy").shape == (0, 32)


def test_a_line_is_answered_before_the_next_arrives(lamina, encoder):
    command = ["timeout", "60", lamina.path, "embed", "-m", encoder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for index, text in enumerate(TEXTS):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["index"] == index


def test_the_whole_context_is_allowed_and_no_more(lamina, encoder, tmp_path):
    fits = "7" * (small.POSITIONS - 3)  # after a space, between the opening and the closing token
    assert records(lamina, "embed", "-m", encoder, fits)[0]["tokens"] == small.POSITIONS
    assert np.array_equal(embed(lamina, encoder, "--truncate", fits + "888"), embed(lamina, encoder, fits))
    done = lamina("embed", "-m", encoder, "-o", tmp_path / "a.npy", input=f"a\nb\n{fits}7\nc", check=False)
    assert done.returncode == 1 and "standard input, line 3: the text has 701 tokens" in done.stderr
    [draft] = tmp_path.iterdir()
    assert f"so far are in {draft}" in done.stderr and draft.match("a.npy.*.partial")
    assert np.array_equal(np.load(draft), embed(lamina, encoder, "a", "b"))


def test_markers_in_a_text_stay_text_and_those_in_a_prefix_do_not(lamina, model):
    tokens = ids(lamina, model, "<|im_start|>", "--no-bos") + ids(lamina, model, "a</s>", "--no-parse-special")[1:]
    close(embed(lamina, model, "--prefix", "<|im_start|>", "a</s>")[0], unit(hidden(lamina, model, [1, *tokens])[-1]))


@pytest.mark.parametrize(
    ("arguments", "given", "cause"),
    [
        ("embed --dimensions 33 a", "", "32 dimensions, fewer than 33"),
        ("embed --pooling max a", "", "--pooling: expected"),
        ("embed --prompt-name query a", "", "names no prompts"),
        ("embed -f x a", "", "exclude -f"),
        ("embed -c 2 --truncate a", "", "no room for a text"),
        ("embed --jsonl", "a", "line 1: the line is not valid JSON"),
        ("embed --jsonl", '{"text": "a", "title": "b"}', 'but no "title"'),
        ("embed --jsonl", '{"id": 1}', 'line 1: "text"'),
        ("embed", "a\0", "not UTF-8"),
        ("rerank -q a b", "", "cannot score"),
        ("rerank b", "", "--query"),
        ("run -p a", "", "see `lamina embed`"),
    ],
)
def test_refusals(lamina, encoder, arguments, given, cause):
    assert cause in lamina.error(*arguments.split(), "-m", encoder, input=given)


def test_the_output_overwrites_no_input(lamina, encoder, tmp_path):
    (tmp_path / "a").write_text("a\n")
    assert "overwrite an input" in lamina.error("embed", "-m", encoder, "-f", tmp_path / "a", "-o", tmp_path / "a")


def exact_gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2


@pytest.mark.parametrize("kind", ["bert", "distilbert", "modern", "no pooler"])
def test_the_heads_of_gguf_files(lamina, tmp_path, kind):
    built = small.bert()
    tensors = built.tensors
    tensors["token_types.weight"][1] = tensors["token_types.weight"][0]
    if kind == "distilbert":
        del tensors["token_types.weight"]
    if kind == "modern":
        built.norm("cls.norm")
    if kind != "no pooler":
        built.linear("cls", 32, 32, bias=True)
    built.linear("cls.output", 32, 1, bias=True)
    path = write_model(tmp_path / "m.gguf", built)
    rows = hidden(lamina, path, ids(lamina, path, "a cat") + ids(lamina, path, "dog")[1:])
    if kind == "modern":
        x = exact_gelu(linear(tensors, "cls", rows.mean(0)))
        x = (x - x.mean()) / x.std() * tensors["cls.norm.weight"]
    elif kind == "no pooler":
        x = rows[0]
    else:
        x = linear(tensors, "cls", rows[0])
        x = np.tanh(x) if kind == "bert" else np.maximum(x, 0)
    done = lamina("rerank", "-m", path, "-q", "a cat", "dog")
    close([json.loads(done.stdout)["score"]], linear(tensors, "cls.output", x))
    assert ("no pooler" in done.stderr) == (kind == "no pooler")


def classifier_folder(folder, classes=1, change=lambda tensors: None):
    built = small.bert()
    change(built.tensors)
    tensors = small.bert_tensors(built, prefix="bert.")
    tensors |= {"bert.pooler.dense.weight": built.noise(32, 32, std=0.2), "classifier.weight": built.noise(32, classes)}
    config = small.BERT_CONFIG | {"architectures": ["BertForSequenceClassification"]}
    return small.write_folder(folder, config, tensors), tensors


@pytest.mark.parametrize("classes", [1, 2])
def test_a_document_is_the_second_segment(lamina, tmp_path, classes):
    first, second = [CLS, *word_ids("a cat"), SEP], [*word_ids("dog [ sep ]"), SEP]

    def fold_segments_into_positions(tensors):
        types = tensors["token_types.weight"]
        tensors["position_embd.weight"][len(first) :] += types[1] - types[0]

    folder, tensors = classifier_folder(tmp_path / "a", classes)
    twin, _ = classifier_folder(tmp_path / "b", classes, fold_segments_into_positions)
    pooled = np.tanh(linear(tensors, "bert.pooler.dense", hidden(lamina, twin, first + second)[0]))
    logits = linear(tensors, "classifier", pooled)
    close(
        scores(lamina, folder, "a cat", "dog [SEP]"),
        logits if classes == 1 else np.exp(logits[1:]) / np.exp(logits).sum(),
    )


def test_rerank_sorts_cuts_and_refuses(lamina, tmp_path):
    folder, _ = classifier_folder(tmp_path / "a")
    texts = [*TEXTS, TEXTS[0]]
    alone = [scores(lamina, folder, "a b", text)[0] for text in texts]
    found = records(lamina, "rerank", "-m", folder, "-q", "a b", input="\n".join(texts))
    order = sorted(range(4), key=lambda index: -alone[index])
    assert [(r["index"], r["score"], r["text"]) for r in found] == [(i, alone[i], texts[i]) for i in order]
    assert records(lamina, "rerank", "-m", folder, "-q", "a b", "--top", 2, input="\n".join(texts)) == found[:2]

    assert scores(lamina, folder, "a b", "-c", 8, "--truncate", "the dog") == scores(lamina, folder, "a b", "the")
    short = ["rerank", "-m", folder, "-c", 8, "the dog", "-q"]
    assert 'text 1, "the dog": the query and the document have 11 tokens' in lamina.error(*short, "a b")
    assert "leaves no room" in lamina.error(*short, "a b c d e", "--truncate")
    assert "3 classes" in lamina.error("rerank", "-m", classifier_folder(tmp_path / "b", 3)[0], "-q", "a", "b")


def judge(path, metadata, with_classifier=False):
    built = Model(CASES["llama"])
    built.metadata["tokenizer.ggml.tokens"][-2:] = ["yes", "no"]
    built.metadata |= metadata
    if with_classifier:
        built.tensors["cls.output.weight"] = built.tensors["output.weight"][-2:]
        built.set({"pooling_type": 4, "classifier.output_labels": ["yes", "no"]})
    return write_model(path, built)


@pytest.mark.parametrize("with_classifier", [False, True])
def test_a_judge_gives_the_probability_of_yes(lamina, tmp_path, with_classifier):
    path = judge(tmp_path / "m.gguf", {"tokenizer.chat_template.rerank": JUDGE}, with_classifier)
    query, document = "a {document}", "b<|im_end|>77"
    tokens = [3, *ids(lamina, path, f"Q:{query}\nD:{document}", "--no-bos", "--no-parse-special"), 4]
    yes, no = np.exp(lamina.logits("-m", path, "--tokens", ",".join(map(str, tokens)))[-1, -2:])
    close(scores(lamina, path, query, document), [yes / (yes + no)])
    close(scores(lamina, path, query, "-c", len(tokens), "--truncate", document + "888"), [yes / (yes + no)])


def test_a_plain_language_model_is_a_judge_only_by_its_name(lamina, model, tmp_path):
    path = judge(tmp_path / "m.gguf", {"general.name": "Qwen3 Reranker 0.6B"})
    first, second = scores(lamina, path, "a", "b", "c")
    assert 0 < first < 1 and first != second
    assert "cannot score" in lamina.error("rerank", "-m", model, "-q", "a", "b")


def modules(*kinds):
    return [
        {"path": f"{i}_{kind}" if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(["Transformer", *kinds])
    ]


@pytest.fixture
def sentence_folder(tmp_path):
    built = small.bert()
    small.write_folder(tmp_path, small.BERT_CONFIG, small.bert_tensors(built))
    files = {
        "modules.json": modules("Pooling", "Dense", "Dense", "Normalize"),
        "sentence_bert_config.json": {"max_seq_length": 10, "do_lower_case": False},
        "config_sentence_transformers.json": {"prompts": {"q": "q ", "d": "d "}, "default_prompt_name": "d"},
        "1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "2_Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"},
        "2_Dense/model.safetensors": {"linear.weight": built.noise(32, 24, std=0.2), "linear.bias": built.noise(24)},
        "3_Dense/config.json": {"activation_function": "torch.nn.modules.linear.Identity"},
        "3_Dense/model.safetensors": {"linear.weight": built.noise(24, 16)},
    }
    return small.write_files(tmp_path, files), files


def test_the_modules_of_sentence_transformers(lamina, encoder, sentence_folder):
    folder, files = sentence_folder

    def expected(text, pooling="cls"):
        x = POOLINGS[pooling](hidden(lamina, encoder, [CLS, *word_ids(text), SEP]))
        x = np.tanh(linear(files["2_Dense/model.safetensors"], "linear", x))
        return [unit(linear(files["3_Dense/model.safetensors"], "linear", x))]

    close(embed(lamina, folder, "a cat"), expected("d a cat"))
    close(embed(lamina, folder, "--prompt-name", "q", "a cat"), expected("q a cat"))
    close(embed(lamina, folder, "--prefix", "", "--truncate", "the dog ran home"), expected("the dog ra"))
    assert "more than the 10" in lamina("embed", "-m", folder, "the dog ran home").stderr
    small.write_files(folder, {"1_Pooling/config.json": {"pooling_mode": "lasttoken"}})
    close(embed(lamina, folder, "a cat"), expected("d a cat", "last"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "max_tokens = true is not implemented"),
        ("1_Pooling/config.json", {"pooling_mode": ["mean", "cls"]}, "pooling_mode ="),
        ("1_Pooling/config.json", {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}, "two kinds"),
        ("1_Pooling/config.json", {"include_prompt": False}, "include_prompt"),
        ("2_Dense/config.json", {"activation_function": "torch.nn.Softplus"}, "Softplus"),
        ("sentence_bert_config.json", {"do_lower_case": True}, "do_lower_case"),
        ("modules.json", modules("Pooling", "Normalize", "Dense"), "item 2: type"),
        ("modules.json", modules("Dense"), "item 1: type"),
        ("modules.json", [*modules(), {"type": "sentence_transformers.Pooling", "path": "../x"}], "within the model"),
        ("modules.json", [*modules(), {"type": "sentence_transformers.Pooling", "path": "x"}], "missing"),
        ("config.json", small.BERT_CONFIG | {"position_embedding_type": "alibi"}, "position_embedding_type"),
    ],
)
def test_settings_that_are_not_implemented(lamina, sentence_folder, name, content, cause):
    assert cause in lamina.error("embed", "-m", small.write_files(sentence_folder[0], {name: content}), "a")
