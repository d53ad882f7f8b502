"""Diffusion models through `run` and `batch`, against a sampler in numpy that gets its logits from `lamina logits`."""

import contextlib
import json
import os
import pty
import re
import subprocess
import termios

import numpy as np
import pytest

from zoo import CASES
from zoo.files import write_model
from zoo.model import Model

MASK, LENGTH = 5, 12
NAMES = Model(CASES["dream"]).metadata["tokenizer.ggml.tokens"]
SHIFTS = {"dream": 1, "rnd1": 1, "llada": 0, "llada-moe": 0}


def noise(*keys):
    bits = 0
    for key in keys:  # SplitMix64
        bits = (bits + key + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        bits ^= bits >> 31
    return (bits >> 11) / 2**53


def softmax(logits):
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def draw(logits, temperature, top_p, uniform):
    logits = np.where(np.arange(len(logits)) == MASK, -np.inf, logits)
    if temperature == 0:
        return int(logits.argmax())
    ranked = np.argsort(-logits, kind="stable")
    logits[ranked[np.searchsorted(softmax(logits)[ranked].cumsum(), top_p) + 1 :]] = -np.inf
    return int(np.searchsorted(softmax(logits / temperature).cumsum(), uniform, side="right"))


def diffuse(forward, prompt, shift, blocks, order, temperature=0, top_p=1, seed=7):
    """Yields the reply after each step. `blocks` holds each block's length and steps."""
    tokens, end, step = prompt + [MASK] * sum(length for length, _ in blocks), len(prompt), 0
    for length, steps in blocks:
        end += length
        for count in map(len, np.array_split(range(length), steps)):
            logits, candidates = forward(tokens).astype(np.float64), []
            for place in (place for place in range(len(prompt), end) if tokens[place] == MASK):
                token = draw(logits[place - shift], temperature, top_p, noise(seed, 128 * step, place))
                p = softmax(logits[place - shift])
                sureness = {
                    "confidence": p[token],
                    "entropy": p @ np.log(p),
                    "margin": np.sort(p)[-1] - np.sort(p)[-2],
                    "random": noise(2**64 - 1 - seed, 128 * step, place),
                }
                candidates.append((-sureness[order], place, token))
            for _, place, token in sorted(candidates)[:count]:
                tokens[place] = token
            step += 1
            yield tokens[len(prompt) :]


def text_of(tokens):
    pieces = [b""] * 6 + [bytes([byte]) for byte in range(256)] + [n.replace("▁", " ").encode() for n in NAMES[262:]]
    return b"".join(pieces[token] for token in tokens).decode(errors="replace")


@pytest.fixture(scope="module")
def denoiser(tmp_path_factory):
    """A model that seldom writes single bytes, and whose masks differ from place to place."""

    def make(name, metadata=None):
        built = Model(CASES[name])
        built.tensors["output.weight"][[token for token in range(262) if token != MASK]] = 0
        built.tensors["output.weight"] *= 3
        built.tensors["token_embd.weight"][MASK] *= 0.05
        built.metadata = {key: value for key, value in (built.metadata | (metadata or {})).items() if value is not None}
        return write_model(tmp_path_factory.mktemp("denoiser") / "model.gguf", built)

    return make


def drafts_of(lamina, model, *recipe, **options):
    prompt = [1, NAMES.index("▁"), *(6 + byte for byte in b"HELLO")]

    def forward(tokens):
        return lamina.logits("-m", model, "-c", 256, "--tokens", ",".join(map(str, tokens)))

    return list(diffuse(forward, prompt, *recipe, **options))


def run(lamina, model, *flags):
    return lamina("run", "-m", model, "-c", 256, "--raw", "-p", "HELLO", "-s", 7, *flags)


@pytest.mark.parametrize(
    ("name", "flags", "blocks", "order", "sampling"),
    [
        ("dream", "", [(12, 12)], "entropy", (0.2, 0.95)),
        ("rnd1", "--temp 0 --diffusion-steps 5", [(12, 5)], "entropy", ()),
        ("llada", "--diffusion-steps 10", [(32, 8), (8, 2)], "confidence", ()),
        ("llada", "--temp 1 --diffusion-steps 1", [(40, 1)], "confidence", (1, 1)),
        ("llada", "--temp 1.5 --diffusion-steps 6 --diffusion-block-length 4", [(4, 2)] * 3, "confidence", (1.5, 1)),
        ("llada-moe", "--diffusion-order margin --diffusion-block-length 5", [(5, 5), (2, 2)], "margin", ()),
        ("dream", "--temp 1 --diffusion-order random --diffusion-steps 4", [(12, 4)], "random", (1, 0.95)),
        ("dream", "--temp 0 --diffusion-steps 99 --diffusion-block-length 1", [(1, 1)] * 4, "entropy", ()),
    ],
)
def test_the_reply_is_numpys(lamina, denoiser, name, flags, blocks, order, sampling):
    model = denoiser(name)
    drafts = drafts_of(lamina, model, SHIFTS[name], blocks, order, *sampling)
    done = run(lamina, model, "-n", len(drafts[-1]), *flags.split())
    assert len(set(drafts[-1])) > 1
    assert done.stdout == text_of(drafts[-1]) + "\n"
    assert f"reply: {len(drafts[-1])} tokens in {len(drafts)} steps" in done.stderr


def test_a_reply_ends_once_the_text_before_its_end_is_whole(lamina, denoiser):
    model = denoiser("llada")
    drafts = drafts_of(lamina, model, 0, [(4, 4)] * 3, "confidence", 1.5)
    reply, flags = drafts[-1], ["-n", LENGTH, "--temp", 1.5, "--diffusion-block-length", 4]
    end = max(place for place in range(7) if reply[place] not in reply[:place])
    steps = next(step for step, draft in enumerate(drafts, 1) if MASK not in draft[: end + 1])
    ending = denoiser("llada", {"tokenizer.ggml.eos_token_id": reply[end]})
    done = run(lamina, ending, *flags)
    assert done.stdout == text_of(reply[:end]) + "\n"
    assert f"reply: {end + 1} tokens in {steps} steps" in done.stderr
    assert f"reply: {LENGTH} tokens" in run(lamina, ending, *flags, "--ignore-eos").stderr

    text = text_of(reply)
    stop = text[6:10]
    assert run(lamina, model, *flags, "--stop", stop).stdout == text[: text.index(stop)] + "\n"


def test_a_batch_gives_what_each_line_gives_alone(lamina, denoiser):
    fields = [{}, {"diffusion_steps": 3}, {"diffusion_order": "random"}, {"diffusion_block_length": 4}, {"seed": 8}]
    lines = [{"prompt": "HELLO", **each} for each in fields] + [{"prompt": "A longer one", "max_tokens": 0}]
    model, flags = denoiser("rnd1"), ["-n", LENGTH, "--temp", 1]

    def answers(*more):
        done = lamina("batch", "-m", model, "-s", 7, *flags, *more, input="\n".join(map(json.dumps, lines)))
        return [json.loads(line)["text"] for line in done.stdout.splitlines()]

    together = answers()
    assert together == answers("-np", 1, "-t", 1, "-b", 5)
    assert len(set(together)) == len(lines) and together[-1] == ""
    assert run(lamina, model, *flags).stdout == together[0] + "\n"


def test_the_length_has_a_default_and_fits_the_context(lamina, denoiser):
    flags = ["run", "-m", denoiser("dream"), "-p", "Hi", "--diffusion-steps", 1, "--ignore-eos"]
    assert re.search(r"raise -n.*\n.*reply: 256 tokens", lamina(*flags).stderr)
    notes = lamina(*flags, "-c", 64).stderr
    assert "the context is full" in notes and "shift" not in notes
    assert sum(map(int, re.findall(r"(\d+) tokens", notes))) == 64


def test_refusals(lamina, denoiser, model):
    def refusal(path, flags):
        done = lamina("run", "-m", path, "-p", "Hi", "-n", 8, *flags.split(), check=False)
        assert done.returncode != 0 and not done.stdout
        return done.stderr.splitlines()[-1]

    for flags in ("--diffusion-steps 4", "--diffusion-block-length 4", "--diffusion-order margin"):
        assert "left to right" in refusal(model, flags)
    dream = denoiser("dream")
    for flags, cause in {
        "--repeat-penalty 1.1": "penalties",
        "--presence-penalty 1": "penalties",
        "--context-shift": "cannot shift",
        "--json-schema {}": "cannot follow a grammar",
        "--diffusion-steps 0": "from 1",
        "--diffusion-order best": "entropy",
        "--diffusion-steps 3 --diffusion-block-length 2": "at least 4 steps",
    }.items():
        assert cause in refusal(dream, flags)
    assert "mask token" in refusal(denoiser("dream", {"tokenizer.ggml.mask_token_id": None}), "")


def on_terminal(command, rows, columns):
    screen, inner = pty.openpty()
    termios.tcsetwinsize(inner, (rows, columns))
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(list(map(str, command)), stdout=inner, stderr=subprocess.DEVNULL, env=environment):
        os.close(inner)
        with contextlib.suppress(OSError):  # the program has ended
            while piece := os.read(screen, 4096):
                shown += piece
    os.close(screen)
    return shown.decode()


def screens(stream, rows, columns):
    """A terminal's lines, with those that have scrolled away, before each erasure and at the end."""
    lines, row, column = [""], 0, 0
    for piece in re.findall(r"\x1b\[[?\d]*[A-Za-z]|.", stream, re.DOTALL):
        if piece == "\x1b[J":
            yield list(lines)
            lines[row:] = [lines[row][:column]] + [""] * (len(lines) - row - 1)
        elif piece.startswith("\x1b"):
            row = max(row - int(piece[2:-1]), len(lines) - rows, 0) if piece.endswith("A") else row
        elif piece == "\r":
            column = 0
        else:
            if piece == "\n" or column == columns:
                row, column = row + 1, 0
                lines += [""] * (row + 1 - len(lines))
            if piece != "\n":
                lines[row], column = lines[row][:column] + piece + lines[row][column + 1 :], column + 1
    yield lines


@pytest.mark.parametrize(("rows", "columns"), [(24, 200), (4, 7), (1, 3)])
def test_a_terminal_shows_the_drafts_and_keeps_only_the_reply(lamina, denoiser, rows, columns):
    model = denoiser("llada", {"tokenizer.ggml.tokens": [re.sub("(?<=^[a-c]).$", "\n", name) for name in NAMES]})
    command = ["run", "-m", model, "--raw", "-p", "HELLO", "-n", 40, "--temp", 3, "-s", 7, "--diffusion-steps", 10]
    pictures = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"} | {0x7F: 0x2421}
    reply = lamina(*command, input=b"").stdout.decode().translate(pictures)
    assert reply.count("\n") > 2 and "░" not in reply
    *drafts, last = screens(on_terminal([lamina.path, *command], rows, columns), rows, columns)
    wrapped = [line[at : at + columns] for line in reply.splitlines() for at in range(0, max(len(line), 1), columns)]
    assert "\n".join(last).rstrip("\n") == "\n".join(wrapped).rstrip("\n")
    masks = ["".join(draft).count("░") for draft in drafts]
    assert max(masks) > 0
    assert rows < 24 or masks == list(range(36, -1, -4))
