"""measure.py LAMINA: what each front costs, with a model so small that little else shows."""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fronts import behind_haproxy, behind_ray

from zoo import CASES
from zoo.files import write_case
from zoo.program import Program

REQUESTS, STREAMS, TOKENS = 200, 16, 500


def complete(front, prompt, **fields):
    return front.post("/v1/completions", {"prompt": prompt, "ignore_eos": True, **fields})


def seconds_for_one_token(front):
    start = time.perf_counter()
    complete(front, "a", max_tokens=1)
    return time.perf_counter() - start


def streamed_tokens_a_second(front):
    start = time.perf_counter()
    with ThreadPoolExecutor(STREAMS) as pool:
        list(pool.map(lambda index: complete(front, str(index), max_tokens=TOKENS, stream=True), range(STREAMS)))
    return STREAMS * TOKENS / (time.perf_counter() - start)


def main():
    lamina = Program(Path(sys.argv[1]).resolve())
    for name, start in {"Ray Serve": behind_ray, "HAProxy": behind_haproxy}.items():
        with tempfile.TemporaryDirectory() as folder:
            model = write_case(Path(folder), CASES["llama"]).model
            with start(lamina, ["-m", model], Path(folder)) as front:
                wait = statistics.median(seconds_for_one_token(front) for _ in range(REQUESTS))
                rate = statistics.median(streamed_tokens_a_second(front) for _ in range(3))
        print(f"{name}: {wait * 1000:.1f} ms for one token, {rate:,.0f} tokens a second in {STREAMS} streams")


if __name__ == "__main__":
    main()
