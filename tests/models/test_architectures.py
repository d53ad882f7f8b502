"""Every case's logits: close to another implementation's, and the same bits however they are computed."""

import functools

import numpy as np
import pytest

from record import answer_file
from zoo import CASES
from zoo.sketch import row_errors

FLOAT_LIMIT = 5e-3  # the oracle's own GELU and SiLU are good to about 1e-3
HALF_LIMIT = 1e-2  # with 16-bit weights or cache
QUANTIZED_LIMIT = 1e-1  # activations have 8 bits
MEDIAN_LIMIT = 5e-2  # all that holds where rounding can flip a choice of experts
FLIPPED_ROWS = 3  # even float32 may flip a few

INSTRUCTION_SETS = ["portable", "avx2", "avx-vnni", "avx512", "amx", "neon"]
ALL = sorted(CASES)
SHORT = [name for name in ALL if CASES[name].tokens < 256]
CACHES = pytest.mark.parametrize("cache", ["f32", "f16"])


@pytest.fixture(scope="module")
def run(lamina, case_files):
    def logits(name, cache, *flags, **options):
        return lamina.logits(*case_files(name).arguments, "--kv-type", cache, *flags, **options)

    return logits


@pytest.fixture(scope="module")
def one_batch(run):
    return functools.cache(run)


def assert_same_bits(got, expected, way):
    np.testing.assert_array_equal(got.view(np.uint32), expected.view(np.uint32), way)


def assert_close(logits, files, exact_weights, cache):
    errors = np.sort(row_errors(logits, np.load(answer_file(files.case.name))))
    if exact_weights and cache == "f32":
        assert errors[-1 - FLIPPED_ROWS * files.routed] < FLOAT_LIMIT
    else:
        assert np.median(errors) < MEDIAN_LIMIT
        assert files.routed or errors[-1] < (
            HALF_LIMIT if files.case.kind in ("f32", "f16", "bf16") else QUANTIZED_LIMIT
        )


@CACHES
@pytest.mark.parametrize("name", ALL)
def test_logits_match_the_recorded_answer(one_batch, case_files, name, cache):
    assert_close(one_batch(name, cache), case_files(name), CASES[name].kind == "f32", cache)


@pytest.mark.parametrize("name", SHORT)
def test_reference_back_end_matches_the_recorded_answer(run, case_files, name):
    assert_close(run(name, "f32", "--device", "reference"), case_files(name), exact_weights=True, cache="f32")


@CACHES
@pytest.mark.parametrize("name", ALL)
def test_bits_do_not_depend_on_chunks_threads_or_wanted_rows(run, one_batch, name, cache):
    expected = one_batch(name, cache)
    ways = ["--chunk 1 --threads 1", "--chunk 7", "--chunk 33 --threads 3"] if name in SHORT else ["--chunk 7"]
    for way in ways:
        assert_same_bits(run(name, cache, *way.split()), expected, way)
    assert_same_bits(run(name, cache, "--last", 2), expected[-2:], "--last 2")


@pytest.fixture(scope="module", params=INSTRUCTION_SETS)
def instruction_set(request, lamina, case_files, tmp_path_factory):
    environment = {"LAMINA_ISA": request.param}
    output = tmp_path_factory.mktemp("probe") / "logits.npy"
    done = lamina("logits", *case_files("llama").arguments, "-o", output, env=environment, check=False)
    if done.returncode != 0:
        assert request.param != "portable" and request.param in done.stderr and "not available" in done.stderr
        assert "self-test" not in done.stderr
        pytest.skip(f"this machine has no {request.param}")
    return environment


@pytest.mark.parametrize("name", ALL)
def test_bits_do_not_depend_on_the_instruction_set(run, one_batch, instruction_set, name):
    assert_same_bits(run(name, "f16", env=instruction_set), one_batch(name, "f16"), "one batch")
    if name in SHORT:
        assert_same_bits(run(name, "f32", "--chunk", 1, env=instruction_set), one_batch(name, "f32"), "--chunk 1")


def test_every_case_has_an_answer_and_every_answer_a_case():
    assert {path.stem for path in answer_file("any").parent.glob("*.npy")} == set(CASES)


def test_one_wrong_logit_is_noticed(one_batch):
    logits = one_batch("llama", "f32").copy()
    logits[40, 100] += 0.25
    errors = row_errors(logits, np.load(answer_file("llama")))
    assert np.flatnonzero(errors > FLOAT_LIMIT).tolist() == [40]
