"""`lamina run` without a terminal."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SAVED_CHAT = Path(__file__).parent / "data/chat-version-1.json"


@pytest.fixture
def run(lamina, model):
    return lambda *flags, **options: lamina("run", "-m", model, "--temp", 0, "-n", 12, *flags, **options)


def test_the_reply_alone_goes_to_standard_output(lamina, reciter):
    done = lamina("run", "-m", reciter("Hi 猫!"), "-p", "x")
    assert done.stdout == "Hi 猫!\n"
    assert re.search(r"\[prompt: \d+ tokens, 0 cached.*reply: 8 tokens", done.stderr)


def test_a_reply_ends_at_its_limit_or_before_a_stop_string(lamina, reciter):
    arguments = ["run", "-m", reciter("abcdefg"), "-p", "x"]
    assert lamina(*arguments, "-n", 3).stdout == "abc\n"
    assert lamina(*arguments, "--stop", "cx", "--stop", "ef").stdout == "abcd\n"


def test_a_chat_is_its_template_filled_in(run, tmp_path):
    text = "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n<|im_start|>assistant\n"
    assert run("--system", "S", "-p", "U").stdout.strip() == run("--raw", "-p", text).stdout.strip()
    (template := tmp_path / "own.jinja").write_text("Q: {{ messages[0].content }} A:")
    assert (
        run("--chat-template-file", template, "-p", "U").stdout.strip() == run("--raw", "-p", "Q: U A:").stdout.strip()
    )


@pytest.mark.parametrize("saved", [b"one\n\ntwo", b"one\n\ntwo\n", b"one\r\rtwo\r", b"\xef\xbb\xbfone\r\n\r\ntwo\r\n"])
def test_a_prompt_is_the_same_however_it_comes(run, tmp_path, saved):
    expected = run("-p", "one\n\ntwo", input=b"").stdout
    (path := tmp_path / "a prompt.txt").write_bytes(saved)
    assert run("-f", path, input=b"").stdout == expected
    assert run(input=saved).stdout == expected
    assert run("-p", "one", "-f", "-", input=b"two\n").stdout == expected


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused(lamina, model, tmp_path, encoding):
    (path := tmp_path / "prompt.txt").write_text("café", encoding=encoding)
    assert "prompt.txt: line 1 is not UTF-8" in lamina.error("run", "-m", model, "-f", path)


def test_the_seed_fixes_the_reply(lamina, model):
    def reply(*flags):
        return lamina("run", "-m", model, "-p", "x", "-n", 24, "--ignore-eos", *flags).stdout

    assert reply("-s", 1) == reply("-s", 1, "-t", 1, "-b", 5) != reply("-s", 2)
    assert reply() != reply()


def test_flags_replace_what_the_model_recommends(lamina, reciter):
    hot = {"general.sampling.temp": 100.0, "general.sampling.top_p": 1.0, "general.sampling.min_p": 0.0}
    arguments = ["run", "-m", reciter("abcdefg", hot), "-p", "x", "-n", 8, "-s", 1]
    assert lamina(*arguments).stdout != "abcdefg\n" == lamina(*arguments, "--temp", 0).stdout


def test_a_base_model_continues_the_text(lamina, reciter):
    path = reciter("ABCD", {"tokenizer.chat_template": ""})
    done = lamina("run", "-m", path, "-p", "AB")
    assert done.stdout == "CD\n" and "no chat template" in done.stderr
    assert "--chat-template-file" in lamina.error("run", "-m", path, "-p", "x", "--system", "S")


def test_a_full_context(run):
    refused = run("-c", 64, "-p", "X" * 100, check=False)
    assert refused.returncode == 1 and re.search(r"error: .*\b1\d\d\b.*\b64\b", refused.stderr)
    arguments = ["-c", 64, "-p", "x", "-n", 200, "--ignore-eos"]
    assert "the context is full" in run(*arguments).stderr
    assert re.search(
        r"context shift: .* dropped \d+.*reply: 200 tokens", run(*arguments, "--context-shift").stderr, re.S
    )


def test_a_shifted_chat_is_the_chat_without_its_oldest_turns(run, tmp_path):
    system = [{"role": "system", "content": "SYSTEM"}]
    turns = [{"role": role, "content": f"TURN{i}"} for i in range(9) for role in ("user", "assistant")]

    def resume(messages, *flags):
        (path := tmp_path / "chat.json").write_text(json.dumps({"version": 1, "messages": messages}))
        done = run("--chat-file", path, "-p", "LAST", *flags)
        return done.stdout, re.search(r"prompt: (\d+)", done.stderr)[1]

    shifted = resume(system + turns, "-c", 192, "--context-shift")
    assert shifted in (resume(system + turns[start:]) for start in range(2, len(turns) + 1, 2))


def test_the_cache_outlives_the_program(run, tmp_path):
    arguments = ["--cache-dir", tmp_path / "cache", "--cache-dir-size", "50M", "--cache-mem", "16M", "-p", "X" * 300]
    cold, warm = run(*arguments), run(*arguments)
    assert warm.stdout == cold.stdout
    assert int(re.search(r"(\d+) cached", warm.stderr)[1]) >= 300


def test_a_closed_pipe_ends_quietly(lamina, model):
    reading, writing = os.pipe()
    os.close(reading)
    command = [lamina.path, "run", "-m", model, "-p", "x", "--ignore-eos"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, timeout=60)
    os.close(writing)
    assert done.returncode == 141 and "error" not in done.stderr


def test_a_chat_file_of_version_1_resumes(lamina, reciter, tmp_path):
    path = Path(shutil.copy(SAVED_CHAT, tmp_path))
    (link := tmp_path / "link.json").symlink_to(path)
    lamina("run", "-m", reciter("Hund."), "--chat-file", link, "-p", "Und 犬?")
    expected = json.loads(SAVED_CHAT.read_text())
    expected["messages"] += [{"role": "user", "content": "Und 犬?"}, {"role": "assistant", "content": "Hund."}]
    assert json.loads(path.read_text()) == expected
    assert link.is_symlink() and path.stat().st_mode & 0o077 == 0


def test_the_model_reads_the_saved_turns(run, tmp_path):
    first = run("--chat-file", tmp_path / "chat.json", "-p", "one").stdout
    second = run("--chat-file", tmp_path / "chat.json", "-p", "one").stdout
    assert first == run("-p", "one").stdout != second


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SAVED_CHAT.read_text()[:100], "cut off"),
        ("my notes", "not valid JSON"),
        ("[" * 100_000, "deeper"),
        ('{"version": 2, "messages": []}', "version"),
        ('{"version": 1, "messages": [], "title": "x"}', '"title"'),
        ('{"version": 1, "messages": [{"role": "user", "content": 1}]}', 'message 1: "content"'),
        (SAVED_CHAT.read_text(), "did not begin with this system prompt"),
    ],
    ids=range(7),
)
def test_a_chat_file_that_does_not_fit_is_left_alone(lamina, model, tmp_path, content, cause):
    (path := tmp_path / "chat.json").write_text(content)
    assert cause in lamina.error("run", "-m", model, "--chat-file", path, "--system", "S", "-p", "x")
    assert path.read_text() == content


def test_a_shift_never_cuts_the_question(run):
    refused = run("-c", 128, "--context-shift", "-p", "X" * 200, check=False)
    assert refused.returncode == 1 and re.search(r"error: the last turn .*\b2\d\d\b.*\b128\b", refused.stderr)


@pytest.mark.parametrize("system", ["", "{{ messages[0].content if loop.last }}"], ids=["dropped", "moved"])
def test_a_shift_finds_the_turns_of_any_template(lamina, model, tmp_path, system):
    (template := tmp_path / "own.jinja").write_text(
        "{% for m in messages[1:] %}[" + system + "{{ m.content }}]{% endfor %}"
    )
    old = [{"role": "user", "content": "U" * 40}, {"role": "assistant", "content": "A" * 40}]

    def reply(turns):
        messages = [{"role": "system", "content": "SYSTEM"}, *turns, {"role": "user", "content": "Q" * 45}]
        flags = ["--chat-template-file", template, "-c", 64, "--context-shift", "--temp", 0, "-n", 3]
        record = json.loads(lamina("batch", "-m", model, *flags, input=json.dumps({"messages": messages})).stdout)
        return record["text"], record["prompt_tokens"]

    assert reply(old) == reply([])


def test_a_shift_of_the_prompt_is_told_before_the_reply(lamina, reciter):
    command = [lamina.path, "run", "-m", reciter("ABCD"), "-c", "64", "--context-shift", "--raw", "-p", "X" * 70 + "A"]
    done = subprocess.run(command, input="", stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=60)
    assert re.search(r"context shift: .*\nBCD\n", done.stdout)


def test_a_pool_that_limits_the_context_is_named(run):
    flags = ["-c", 4096, "--cache-mem", "200K", "--raw", "--ignore-eos"]
    told = run(*flags, "-p", "x", "-n", 4096).stderr
    context = int(re.search(r"context (\d+)", told)[1])
    assert context < 4096 and "--context-shift or raise --cache-mem" in told
    assert f"kept the first {context // 4} " in run(*flags, "--context-shift", "-p", "X" * 5000).stderr


def test_unread_input_is_pointed_out(lamina, model, run):
    assert "-f -" in run("-p", "x", input="data").stderr
    assert "-f -" not in run("-p", "x", "-f", "-", input="data").stderr + run(input="data").stderr
    command = [lamina.path, "run", "-m", model, "-p", "x", "-n", "1"]
    assert b"-f -" not in subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60).stderr


def test_a_chat_file_keeps_a_broken_reply_and_no_empty_one(lamina, reciter, tmp_path):
    arguments = ["run", "-m", reciter("ABC"), "--chat-file", tmp_path / "chat.json", "-p", "x"]
    lamina(*arguments, "-n", 0)
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([lamina.path, *arguments], input=b"", stdout=writing, timeout=60).returncode == 141
    os.close(writing)
    assert [m["content"] for m in json.loads((tmp_path / "chat.json").read_text())["messages"]] == ["x", "A"]
