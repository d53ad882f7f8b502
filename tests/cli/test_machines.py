"""Machines unlike the one that runs the tests: with several memory nodes, or with too little memory."""

import json

import numpy as np
import pytest

CASES = ["llama", "llama+lora", "qwen3moe", "falcon-h1"]


def device(lamina, model, topology, *flags):
    done = lamina("bench", "-m", model, "-p", 1, "-n", 0, "-o", "json", *flags, env={"HWLOC_SYNTHETIC": topology})
    return json.loads(done.stdout)[0]["device"].split(", ")[-1]


def test_threads_follow_the_physical_cores(lamina, model_file):
    assert device(lamina, model_file("llama"), "package:1 core:1 pu:4") == "1 thread"


def test_nodes_are_used_if_each_gets_a_thread(lamina, model_file):
    topology = "package:2 [numa] core:4 pu:2"
    assert device(lamina, model_file("llama"), topology, "-t", 4) == "4 threads on 2 memory nodes"
    assert device(lamina, model_file("llama"), topology, "-t", 1) == "1 thread"


@pytest.mark.parametrize("name", CASES)
def test_bits_do_not_depend_on_where_weights_lie(lamina, case_files, name):
    arguments = case_files(name).arguments
    expected = lamina.logits(*arguments).view(np.uint32)
    half = case_files(name).model.stat().st_size // 2
    for nodes, flags in [(2, []), (3, []), (3, ["--weights-mem", half]), (1, ["--weights-mem", 1])]:
        machine = {"HWLOC_SYNTHETIC": f"package:{nodes} [numa] core:2 pu:1"}
        got = lamina.logits(*arguments, "-t", 5, "--chunk", 7, *flags, env=machine)
        np.testing.assert_array_equal(got.view(np.uint32), expected, f"{nodes} nodes, {flags}")
