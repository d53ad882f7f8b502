"""OpenAI's completions and log-probabilities through its SDK, against `lamina logits`, and the fields of sampling."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest

from serving import serving
from zoo import CASES, gguf
from zoo.files import control_vector_for, lora_for, write_model
from zoo.model import Model

NAMES = Model(CASES["llama"]).metadata["tokenizer.ggml.tokens"]
END, Q = NAMES.index("</s>"), NAMES.index("<0x71>")
TOKENS = [1, 300, 301, 302, 80, 303]
HELLO = [{"role": "user", "content": "Hello"}]
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")  # the SDK, of this route
STREAMS = pytest.mark.parametrize("stream", [True, False])


def client_of(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def complete(server, stream=False, extra=None, **request):
    """The choices, with the parts of a stream joined, and the usage."""
    create = client_of(server).completions.create
    request = {"model": "any", "prompt": TOKENS, "seed": 1, "extra_body": extra} | request
    if not stream:
        reply = create(**request)
        assert [choice.index for choice in reply.choices] == list(range(len(reply.choices)))
        return reply.choices, reply.usage
    *chunks, last = create(stream=True, stream_options={"include_usage": True}, **request)
    choices = {}
    for (part,) in (chunk.choices for chunk in chunks):
        whole = choices.setdefault(part.index, part)
        if whole is not part:
            assert whole.finish_reason is None
            whole.text, whole.finish_reason = whole.text + part.text, part.finish_reason
            for name, values in part.logprobs or ():
                getattr(whole.logprobs, name).extend(values)
    return [choices[index] for index in range(len(choices))], last.usage


def text_of(server, **extra):
    return complete(server, max_tokens=40, extra={"ignore_eos": True} | extra)[0][0].text


def logprobs_of(lamina, model, tokens, *flags):
    logits = lamina.logits("-m", model, "--tokens", ",".join(map(str, tokens)), *flags).astype(np.float64)
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def only(*tokens):
    return {str(token): 100 for token in tokens}


@pytest.mark.parametrize("case", ["llama", "mamba"])
@pytest.mark.parametrize("max_tokens", [0, 1])
def test_prompts_are_scored_as_an_evaluation_harness_reads_them(lamina, server_for, model_file, case, max_tokens):
    server, model = server_for(case, "-c", 512, "-ub", 32), model_file(case)
    context = np.random.RandomState(0).randint(3, 300, 150).tolist()
    likeliest = int(logprobs_of(lamina, model, context)[-1].argmax())
    prompts = [[*context, likeliest], [*context, 7, 8, 9], [5]]
    complete(server, prompt=context)  # what is cached must still be scored
    choices, usage = complete(server, prompt=prompts, echo=True, logprobs=1, max_tokens=max_tokens, temperature=0)
    assert (usage.prompt_tokens, usage.completion_tokens) == (305, 3 * max_tokens)
    greedy = []
    for prompt, choice in zip(prompts, choices, strict=True):
        rows, scores = logprobs_of(lamina, model, prompt), choice.logprobs
        expected = [*rows[np.arange(len(prompt) - 1), prompt[1:]], rows[-1].max()][: len(prompt) - 1 + max_tokens]
        assert scores.token_logprobs[0] is None and scores.top_logprobs[0] is None
        assert scores.token_logprobs[1:] == pytest.approx(expected, abs=1e-4)
        best = [max(top.values()) for top in scores.top_logprobs[1:]]
        assert best == pytest.approx(rows.max(axis=1)[: len(best)], abs=1e-4)
        greedy.append(scores.token_logprobs[150 : len(prompt)] == best[149 : len(prompt) - 1])
    assert greedy[:2] == [True, False]


def test_the_end_token_keeps_its_entry(server):
    (choice,), _ = complete(server, echo=True, logprobs=0, max_tokens=1, logit_bias=only(END))
    assert (choice.finish_reason, choice.logprobs.tokens[len(TOKENS) :]) == ("stop", ["</s>"])


def test_a_stream_tells_what_the_whole_reply_does(server):
    request = {"prompt": ["one 猫", "two"], "n": 3, "best_of": 3, "echo": True, "logprobs": 2}
    whole, usage = complete(server, extra={"ignore_eos": True}, **request)
    assert complete(server, stream=True, extra={"ignore_eos": True}, **request) == (whole, usage)
    assert len({choice.text for choice in whole}) == 6
    assert usage.completion_tokens == 6 * 16
    assert all(choice.text.startswith(request["prompt"][choice.index // 3]) for choice in whole)
    assert whole[3].text == "two" + complete(server, prompt="two", extra={"ignore_eos": True})[0][0].text


def test_offsets_count_characters(server):
    (choice,), _ = complete(server, prompt="é猫z", echo=True, logprobs=0, max_tokens=2, logit_bias=only(Q))
    assert choice.text == "é猫zqq"
    assert list(zip(choice.logprobs.tokens, choice.logprobs.text_offset, strict=True))[-6:] == [
        *((f"bytes:\\x{byte:02x}", 1) for byte in "猫".encode()),
        *zip("zqq", [2, 3, 4], strict=True),
    ]


@STREAMS
def test_a_stop_string_is_in_neither_text_nor_tokens(server, stream):
    request = {"logit_bias": only(Q, Q + 1, Q + 2), "logprobs": 0, "max_tokens": 60, "temperature": 5}
    text = complete(server, **request)[0][0].text
    stop = text[20:26]
    (choice,), _ = complete(server, stream, stop=stop, **request)
    assert (choice.text, choice.finish_reason) == (text[: text.index(stop)], "stop")
    assert choice.logprobs.tokens == list(choice.text)


def test_a_suffix_asks_for_the_middle(lamina, server, tmp_path):
    built = Model(CASES["llama"])
    for token, role in enumerate(["prefix", "suffix", "middle"], 381):
        built.metadata["tokenizer.ggml.tokens"][token] = f"<|fim_{role}|>"
        built.metadata["tokenizer.ggml.token_type"][token] = 3
    with serving(lamina, "-m", write_model(tmp_path / "coder.gguf", built)) as coder:
        assert text_of(coder, prompt="a b", suffix="d") == text_of(coder, prompt=[1, 381, "a b", 382, "d", 383])
    assert "code model" in server.post("/v1/completions", {"prompt": "a", "suffix": "b"}, 501).text


def test_usage_tells_of_the_cache_and_minus_two_fills_the_context(server_for):
    server, prompt = server_for("llama", "-c", 512, "-ub", 32), list(range(100, 200))
    assert complete(server, prompt=prompt)[1].prompt_tokens_details.cached_tokens == 0
    (choice,), usage = complete(server, prompt=prompt, extra={"n_predict": -2, "ignore_eos": True})
    assert (usage.prompt_tokens_details.cached_tokens, usage.total_tokens, choice.finish_reason) == (99, 512, "length")


@STREAMS
def test_a_chats_logprobs_are_the_models_own(lamina, server, model_file, stream):
    request = {"model": "any", "messages": HELLO, "logprobs": True, "top_logprobs": 3, "max_tokens": 8, "seed": 2}
    request |= {"temperature": 3, "logit_bias": {"300": 4, str(END): -100}}
    reply = client_of(server).chat.completions.create(stream=stream, **request)
    choices = [chunk.choices[0] for chunk in reply] if stream else reply.choices
    entries = [entry for choice in choices if choice.logprobs for entry in choice.logprobs.content]
    text = "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n"
    prompt = json.loads(lamina("tokenize", "-m", model_file("llama"), "--ids", "-p", text).stdout)
    rows = logprobs_of(lamina, model_file("llama"), prompt + [entry.id for entry in entries])[-9:-1]
    for entry, row in zip(entries, rows, strict=True):
        assert entry.logprob == pytest.approx(row[entry.id], abs=1e-4)
        assert [other.id for other in entry.top_logprobs] == np.argsort(-row)[:3].tolist()
        assert [other.logprob for other in entry.top_logprobs] == pytest.approx(np.sort(row)[:-4:-1], abs=1e-4)
        assert entry.token.startswith("bytes:") or bytes(entry.bytes) == entry.token.encode()


def test_the_forms_of_a_logit_bias(lamina, server, model_file):
    assert text_of(server, logit_bias={str(Q): 100}) == text_of(server, logit_bias=[[Q, 100]]) == "q" * 40
    assert set(text_of(server, logit_bias=[["猫", False], ["#", 100]])) <= {"#", " "}
    assert text_of(server, logit_bias={"#": 100}) == text_of(server, logit_bias=[["#", 100]])
    row = logprobs_of(lamina, model_file("llama"), TOKENS)[-1]
    banned = {"logit_bias": [[int(row.argmax()), False]]}
    (choice,), _ = complete(server, temperature=0, logprobs=0, max_tokens=1, extra=banned)
    assert choice.logprobs.token_logprobs == pytest.approx([np.sort(row)[-2]], abs=1e-4)


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ("--typical 0.4", {"typical_p": 0.4}),
        ("--top-n-sigma 0.4", {"top_n_sigma": 0.4}),
        ("--xtc-probability 0.9 --xtc-threshold 0.02", {"xtc_probability": 0.9, "xtc_threshold": 0.02}),
        ("--dynatemp-range 0.7 --dynatemp-exp 2", {"dynatemp_range": 0.7, "dynatemp_exponent": 2}),
        ("--mirostat 1 --mirostat-ent 2", {"mirostat": 1, "mirostat_tau": 2}),
        ("--mirostat 2 --mirostat-lr 0.5", {"mirostat": 2, "mirostat_eta": 0.5}),
        (
            "--dry-multiplier 3 --dry-base 2 --dry-allowed-length 0 --dry-penalty-last-n 30 --dry-sequence-breaker e",
            {"dry_multiplier": 3, "dry_base": 2, "dry_allowed_length": 0, "dry_penalty_last_n": 30}
            | {"dry_sequence_breakers": ["e"]},
        ),
        (f"--seed {2**64 - 2}", {"seed": 2**64 - 2}),
    ],
)
def test_a_flag_and_its_fields_agree(lamina, server, model_file, flags, fields):
    def batch(line, *flags):
        arguments = ["batch", "-m", model_file("llama"), "-n", 40, "--ignore-eos", *flags]
        return json.loads(lamina(*arguments, input=json.dumps({"prompt": "one"} | line)).stdout)["text"]

    text = text_of(server, prompt="one", **fields)
    assert text != text_of(server, prompt="one")
    assert text == batch({"seed": 1} | fields) == batch({} if "seed" in fields else {"seed": 1}, *flags.split())


def test_samplers_that_are_not_listed_are_off(server):
    text = text_of(server, top_p=1, min_p=0, temperature=1, top_k=5)
    assert text == text_of(server, top_k=5, samplers=["top_k"]) == text_of(server, top_k=5, samplers="xkd")
    assert text != text_of(server, top_k=5) == text_of(server, top_k=5, samplers="edskypmxt", tfs_z=1.0, min_keep=0)


def test_requests_with_different_adapters_get_what_they_get_alone(lamina, model_file, tmp_path):
    model, built = model_file("llama"), Model(CASES["llama"])
    lora = gguf.write(tmp_path / "lora.gguf", *lora_for(built))
    vector = gguf.write(tmp_path / "vector.gguf", *control_vector_for(built))
    strengths = [(0, 0), (1, 0), (0.5, 2), (0, -1), (1, 1)]
    with serving(lamina, "-m", model, "--lora", lora, "--control-vector", vector) as server:

        def ask(scales):
            listed = [{"id": index, "scale": scale} for index, scale in enumerate(scales) if scale or index]
            return complete(server, logprobs=1, max_tokens=150, extra={"lora": listed, "ignore_eos": True})[0][0]

        with ThreadPoolExecutor(len(strengths)) as pool:
            together = list(pool.map(ask, strengths))
        assert together == [ask(scales) for scales in strengths]
        assert together[-1] == ask([])
        assert "lora[0].id" in server.post("/v1/completions", {"prompt": "a", "lora": [{"id": 2}]}, 400).text
    assert len({choice.text for choice in together}) == len(strengths)
    for (first, second), choice in zip(strengths, together, strict=True):
        flags = ["--lora-scaled", f"{lora}:{first}", "--control-vector-scaled", f"{vector}:{second}"]
        best = logprobs_of(lamina, model, TOKENS, *flags)[-1].max()
        assert max(choice.logprobs.top_logprobs[0].values()) == pytest.approx(best, abs=1e-4)


def test_a_diffusion_model_takes_its_settings_and_refuses_what_needs_an_order(lamina, tmp_path):
    built = Model(CASES["dream"])
    built.metadata["tokenizer.ggml.mask_token_id"] = 5
    model = write_model(tmp_path / "dream.gguf", built)
    line = {"prompt": "one", "max_tokens": 8, "seed": 1, "ignore_eos": True}
    settings = {"diffusion_steps": 2, "diffusion_block_length": 4, "diffusion_order": "random"}
    expected = json.loads(lamina("batch", "-m", model, input=json.dumps(line | settings)).stdout)["text"]
    with serving(lamina, "-m", model) as server:
        assert text_of(server, **line) != text_of(server, **line, **settings) == expected
        for field in ("mirostat", "dry_multiplier", "logprobs"):
            assert "left to right" in server.post("/v1/completions", line | {field: 1}, 400).text


@pytest.mark.parametrize(
    ("route", "field", "value"),
    [
        ("completions", "best_of", 2),
        ("completions", "logprobs", 21),
        ("completions", "prompt", ["a"] * 1025),
        ("completions", "logit_bias", {"100000": 1}),
        ("completions", "logit_bias", [[1, True]]),
        ("completions", "logit_bias", [[1]]),
        ("completions", "lora", [{"id": 0, "scale": 1}]),
        ("completions", "samplers", ["temperature", "top_k"]),
        ("completions", "samplers", ["top_k", "infill"]),
        ("completions", "adaptive_target", 0.5),
        ("completions", "min_keep", 2),
        ("completions", "dry_sequence_breakers", [""]),
        ("completions", "mirostat", 3),
        ("chat/completions", "top_logprobs", 2),
        ("chat/completions", "modalities", ["text", "audio"]),
        ("chat/completions", "web_search_options", {}),
    ],
)
def test_a_refusal_names_its_field(server, route, field, value):
    error = server.post(f"/v1/{route}", {"prompt": "a", "messages": HELLO, field: value}, 400).json()["error"]
    assert error["param"].startswith(field)
