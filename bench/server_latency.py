"""How a server treats its other clients while it reads a long prompt, and what it costs when idle."""

import argparse
import json
import os
import random
import re
import subprocess
import time
import urllib.request
from concurrent.futures import Future, ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path

IDLE_SECONDS = 5


def ask(url: str, body: object = None) -> HTTPResponse:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    response: HTTPResponse = opener.open(url, None if body is None else json.dumps(body).encode())
    return response


def health_waits(url: str, reading: Future[HTTPResponse]) -> list[float]:
    waits = []
    while not reading.done():
        start = time.monotonic()
        ask(f"{url}/health").read()
        waits.append(time.monotonic() - start)
        time.sleep(0.1)
    return waits


def report_pauses(url: str, tokens: int) -> None:
    prompt = random.Random(0).choices(range(10, 300), k=tokens)
    steady = {"prompt": [9], "stream": True, "ignore_eos": True, "return_tokens": True}
    with ask(f"{url}/completion", steady) as stream, ThreadPoolExecutor() as pool:
        stream.readline()
        start = last = time.monotonic()
        reading = pool.submit(ask, f"{url}/completion", {"prompt": prompt, "n_predict": 1})
        waits = pool.submit(health_waits, url, reading)
        pauses = []
        while not reading.done() and stream.readline():
            pauses.append(time.monotonic() - last)
            last += pauses[-1]
    reading.result()
    print(f"a prompt of {tokens} tokens took {last - start:.1f} s")
    print(f"the other stream paused for at most {max(pauses):.2f} s")
    print(f"/health took at most {1000 * max(waits.result()):.1f} ms, of {len(waits.result())} requests")


def processor_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def report_idling(process: int) -> None:
    time.sleep(1)
    before = processor_seconds(process)
    time.sleep(IDLE_SECONDS)
    print(f"idle, it used {(processor_seconds(process) - before) / IDLE_SECONDS:.1%} of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lamina")
    parser.add_argument("model")
    parser.add_argument("--tokens", type=int, default=8000)
    arguments = parser.parse_args()
    command = [arguments.lamina, "serve", "-m", arguments.model, "--port", "0", "-c", str(arguments.tokens + 100)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            url = next(found[1] for line in server.stderr if (found := re.search(r"listening on (\S+)", line)))
            report_pauses(url, arguments.tokens)
            report_idling(server.pid)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
