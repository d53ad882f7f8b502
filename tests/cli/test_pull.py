"""Downloads by real processes, which are killed, race each other or cannot write. The hub is a mock on loopback."""

import hashlib
import http.server
import json
import os
import random
import subprocess
import threading
import time
from pathlib import Path

import pytest

CONTENT = random.Random(0).randbytes(1 << 20)
HALF = len(CONTENT) // 2


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if "/revision/" in self.path:
            return self.answer(200, json.dumps({"sha": hub.commit}).encode())
        if "/tree/" in self.path:
            hub.listings += 1
            lfs = {"oid": hashlib.sha256(CONTENT).hexdigest()}
            return self.answer(
                200, json.dumps([{"type": "file", "path": "m.gguf", "size": len(CONTENT), "lfs": lfs}]).encode()
            )
        first = int(self.headers.get("Range", "bytes=0-")[6:-1])
        hub.starts.append(first)
        self.answer(206 if first else 200, CONTENT[first:HALF], len(CONTENT) - first)
        hub.may_finish.wait()
        self.wfile.write(CONTENT[max(first, HALF) :])

    def answer(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Length", length or len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Hub(http.server.ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.commit, self.starts, self.may_finish, self.home = "a" * 40, [], threading.Event(), home
        self.listings = 0
        self.env = {"HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}", "HF_HUB_CACHE": str(home), "no_proxy": "*"}
        self.env |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1", "HF_HUB_OFFLINE": "0"}

    def handle_error(self, *_):
        """Clients die here on purpose."""

    def start_pull(self, lamina):
        """Returns when it has asked for the list of files, and the cache holds half of the file."""
        listings = self.listings
        process = subprocess.Popen([lamina.path, "pull", "a/b"], env=os.environ | self.env, stdout=subprocess.PIPE)
        while self.listings == listings or [path.stat().st_size for path in self.home.rglob("*.incomplete")] != [HALF]:
            assert process.poll() is None
            time.sleep(0.01)
        return process

    def pulled_by(self, lamina):
        return Path(lamina("pull", "a/b", env=self.env).stdout.strip()).read_bytes()


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path / "モデル cache") as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield hub
        hub.may_finish.set()
        hub.shutdown()


def test_one_pull_takes_over_from_another_that_is_killed(lamina, hub):
    with hub.start_pull(lamina) as first, hub.start_pull(lamina) as second:
        first.kill()
        first.wait()
        hub.may_finish.set()
        assert Path(second.stdout.read().decode().strip()).read_bytes() == CONTENT
    assert hub.starts == [0, HALF]


def test_a_pull_without_room_keeps_what_it_has(lamina, confined, hub):
    hub.may_finish.set()
    refused = confined("--fsize=300000")("pull", "a/b", env=hub.env, check=False)
    assert refused.returncode == 1 and "cannot write it" in refused.stderr
    assert hub.pulled_by(lamina) == CONTENT and hub.starts == [0, 300000]


def test_a_read_only_cache_serves_what_it_has(lamina, confined, hub):
    hub.may_finish.set()
    hub.pulled_by(lamina)
    subprocess.run(["chmod", "-R", "a-w", hub.home], check=True)
    try:
        assert hub.pulled_by(confined()) == CONTENT
        for name, hub.commit in (("a/other", "a" * 40), ("a/b", "b" * 40)):
            error = confined().error("pull", name, env=hub.env)
            assert "Permission denied" in error and "HF_HOME" in error
    finally:
        subprocess.run(["chmod", "-R", "u+w", hub.home], check=True)
