#!/usr/bin/env python3
"""Tests and measures the CUDA back end on this machine's first GPU. It runs from the folder of `make gpu-bundle`."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from zoo import CASES
from zoo.files import write_case
from zoo.program import Program
from zoo.sketch import row_errors, sketch

HERE = Path(__file__).resolve().parent
LAMINA = Program(HERE / "bin/lamina")
WORKERS = min(len(os.sched_getaffinity(0)), 8)  # each holds a CUDA context
MOST_SECONDS = 150  # of one test program, so that a kernel that hangs leaves time for the other parts
SANITIZED = {
    "memcheck": "*ReadEveryColumn*:RowOps.*:Routing.*:Experts.Match*:Gpu.*:Attention.ARounded*:Recur.States*:"
    "Shortlist.TakesThe*",
    "racecheck": "RowOps.Norms*:Experts.Match*:Gpu.Both*:Gpu.Candidates*:Gpu.Generating*",
}


def run_tests(*command, shards=WORKERS):
    """A GoogleTest program, in shards at once. Returns the output of those that fail."""

    def run(shard):
        sharding = {"GTEST_TOTAL_SHARDS": str(shards), "GTEST_SHARD_INDEX": str(shard)}
        limited = "timeout", "--verbose", "--kill-after=5", str(MOST_SECONDS), *command, "--gtest_brief=1"
        return subprocess.run(limited, env=os.environ | sharding, capture_output=True, text=True)

    with ThreadPoolExecutor(shards) as pool:
        return [done.stdout + done.stderr for done in pool.map(run, range(shards)) if done.returncode != 0]


def ops(options, folder):
    return run_tests(HERE / "bin/lamina_backends_test", "--gtest_filter=" + ("RowOps.*" if options.rehearse else "*"))


def memory(options, folder):
    subprocess.run([sys.executable, "-m", "zoo", folder / "models"], cwd=HERE, check=True)
    os.environ["LAMINA_TEST_MODELS"] = str(folder / "models")
    wanted = "Property.HasModels*" if options.rehearse else "Property*"
    return run_tests(HERE / "bin/lamina_engine_test", f"--gtest_filter={wanted}")


def architectures(options, folder):
    def fault_of(name):
        (folder / name).mkdir()
        arguments = write_case(folder / name, CASES[name]).arguments
        try:
            expected = LAMINA.logits(*arguments, "--threads", 1)
            got = LAMINA.logits(*arguments, "--device", "cuda", "--chunk", 77)  # wide kernels, and narrow for the rest
        except AssertionError as failure:
            return f"{name}: {failure}"
        error = np.median(row_errors(got, sketch(expected)))
        return None if error < (0.005 if CASES[name].kind == "f32" else 0.05) else f"{name}: error {error:.1e}"

    with ThreadPoolExecutor(WORKERS) as pool:
        return [fault for fault in pool.map(fault_of, ["llama"] if options.rehearse else CASES) if fault]


def sanitizer(options, folder):
    program = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
    if not program:
        return ["compute-sanitizer is not on the path"]
    tests = HERE / "bin/lamina_backends_test"
    flags = "--error-exitcode", "1", "--require-cuda-init", "no"  # a shard may have no test
    return [
        fault
        for tool, wanted in SANITIZED.items()
        for fault in run_tests(program, "--tool", tool, *flags, tests, f"--gtest_filter={wanted}")
    ]


def benchmarks(options, folder):
    import speed  # needs PyTorch, which the other parts do not

    speed.report(LAMINA, folder, options)
    return []


def main():
    parts = {part.__name__: part for part in (ops, architectures, benchmarks, memory, sanitizer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {', '.join(parts)}")
    parser.add_argument("--llama", type=Path, help="a llama-bench built for CUDA, to measure beside")
    parser.add_argument("--scratch", type=Path, help="a folder with room for 25 GB of models")
    parser.add_argument("--rehearse", action="store_true", help="a little of each part, for an emulated GPU")
    options = parser.parse_args()
    if options.rehearse:
        del parts["sanitizer"]  # it needs NVIDIA's driver
    if unknown := set(options.parts) - set(parts):
        parser.error(f"{unknown.pop()} is not among the parts that can run: {', '.join(parts)}")
    libraries = [str(HERE / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")]), "/usr/local/cuda/lib64"]
    libraries += [str(folder) for path in sys.path for folder in Path(path).glob("nvidia/cu13/lib")]  # PyTorch's
    os.environ.setdefault("LAMINA_CUDA_LIBRARY", str(HERE / "bin/liblamina-cuda.so"))
    os.environ |= {"LAMINA_TEST_DEVICE": "cuda", "LD_LIBRARY_PATH": ":".join(libraries)}

    failed = False
    for name in options.parts or parts:
        start = time.monotonic()
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            try:
                faults = parts[name](options, Path(folder))
            except Exception:
                faults = [traceback.format_exc()]
        print(*(fault[-3000:] for fault in faults), sep="\n", end="\n" * bool(faults))
        print(f"== {name}: {'FAILED' if faults else 'passed'} in {time.monotonic() - start:.0f} s", flush=True)
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
