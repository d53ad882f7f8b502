"""Who is let in, the limits, and what happens when clients leave."""

import contextlib
import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from serving import serving, wait_for

CHAT = "/v1/chat/completions"
HELLO = {"messages": [{"role": "user", "content": "hello"}], "max_tokens": 4, "seed": 1}
ENDLESS = HELLO | {"max_tokens": 8000, "ignore_eos": True, "stream": True}


def raw(server, data):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read().decode()


@contextlib.contextmanager
def begun(server, body):
    with contextlib.closing(server.connect()) as connection:
        connection.request("POST", CHAT, json.dumps(body))
        with connection.getresponse() as response:
            assert response.status == 200
            yield response


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "host.docker.internal:1"}, 200),
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(server, headers, status):
    assert "Access-Control-Allow-Origin" not in server.post(CHAT, HELLO, status, headers).headers


def test_keys_and_what_is_allowed(server_for):
    server = server_for(
        "llama", "--api-key", "one,two", "--allow-host", "box.test", "--allow-origin", "https://page.test"
    )
    for headers in ({}, {"Authorization": "Bearer on"}, {"Authorization": "Bearer one,two"}, {"x-api-key": ""}):
        assert server.post(CHAT, HELLO, 401, headers).json()["error"]["type"] == "authentication_error"
    server.post(CHAT, HELLO, headers={"x-api-key": "one"})
    server.post(CHAT, HELLO, headers={"Authorization": "Bearer two", "Host": "Box.test:80"})
    assert server.request("GET", "/health").status == 200
    asked = server.request(
        "OPTIONS", CHAT, headers={"Origin": "https://page.test", "Access-Control-Request-Headers": "x-api-key"}
    )
    assert (asked.status, asked.headers["Access-Control-Allow-Origin"]) == (204, "https://page.test")
    assert asked.headers["Access-Control-Allow-Headers"] == "x-api-key"


def test_an_empty_key_does_not_leave_the_server_open(lamina, model_file):
    assert "--api-key" in lamina.error("serve", "-m", model_file("llama"), "--port", 0, "--api-key", "")


def test_a_key_may_come_from_the_environment(lamina, model_file, monkeypatch):
    monkeypatch.setenv("LLAMA_API_KEY", "one,two")
    with serving(lamina, "-m", model_file("llama"), "--api-key", "three") as server:
        server.post(CHAT, HELLO, 401)
        for key in ("two", "three"):
            server.post(CHAT, HELLO, headers={"x-api-key": key})


def test_a_port_in_use_is_named(lamina, server, model_file):
    assert f"port {server.port}" in lamina.error("serve", "-m", model_file("llama"), "--port", server.port)


def test_each_limit_has_its_status(server_for):
    server = server_for("llama", "--max-body", "100K", "--timeout", 1)
    assert "--max-body" in server.post(CHAT, b" " * 200_000, 413).text
    head = f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\n".encode()
    chunks = b"Transfer-Encoding: chunked\r\n\r\n" + (b"8000\r\n" + b" " * 0x8000 + b"\r\n") * 5
    assert raw(server, head + chunks).startswith("HTTP/1.1 413")
    assert raw(server, head + b"Long: " + b"a" * 70_000 + b"\r\n\r\n").startswith("HTTP/1.1 431")
    assert raw(server, head).startswith("HTTP/1.1 408")
    assert raw(server, head + b"Content-Length: 9\r\n\r\n{").startswith("HTTP/1.1 408")
    assert raw(server, b"\x16\x03\x01 hello\r\n\r\n").startswith("HTTP/1.1 400")
    assert "64 levels" in server.post(CHAT, b"[" * 50_000, 400).text
    assert "4096 keys" in server.post(CHAT, {str(i): 0 for i in range(5000)}, 400).text
    assert "not valid JSON" in server.post(CHAT, b'{"a": "\xff"}', 400).text
    assert server.request("GET", CHAT).status == 405
    assert server.request("GET", "/nothing%0A").json()["error"]["message"].count("\n") == 0


@pytest.mark.parametrize("value", [1e300, -5e9, "1", [], True])
@pytest.mark.parametrize("name", ["temperature", "top_k", "top_p", "n", "max_tokens", "presence_penalty"])
def test_numbers_are_checked(server, name, value):
    assert server.post(CHAT, HELLO | {name: value}, 400).json()["error"]["param"] == name


def test_a_long_prompt_and_an_image_are_explained(server):
    error = server.post(CHAT, {"messages": [{"role": "user", "content": "?" * 3000}]}, 400).json()["error"]
    assert error["code"] == "context_length_exceeded" and "2048" in error["message"] and "has 30" in error["message"]
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
    assert "text only" in server.post(CHAT, {"messages": [{"role": "user", "content": [image]}]}, 400).text


def test_an_unknown_field_is_named(server):
    assert "temprature" in server.post(CHAT, HELLO | {"temprature": 0}).headers["Lamina-Ignored-Fields"]


def test_a_full_queue_is_refused_and_a_disconnect_frees_it(server_for):
    server = server_for("llama", "-np", 1, "--max-queue", 0)
    with begun(server, ENDLESS | {"n": 100}):
        assert server.post(CHAT, HELLO, 429).headers["Retry-After"]
        assert server.request("GET", "/health").status == 200
    wait_for(lambda: server.request("POST", CHAT, HELLO).status == 200, "the work to stop")


def test_sigterm_lets_replies_finish(lamina, model_file):
    with serving(lamina, "-m", model_file("llama")) as server, contextlib.closing(server.connect()) as idle:
        idle.connect()
        with begun(server, ENDLESS | {"max_tokens": 300, "stream_options": {"include_usage": True}}) as response:
            server.process.terminate()
            text = response.read().decode()
        assert '"completion_tokens":300' in text and text.endswith("data: [DONE]\n\n")
        assert server.process.wait(120) == 0


@pytest.mark.parametrize("name", ["llama", "falcon-h1"])
def test_many_clients_get_what_they_get_alone(server_for, name):
    server = server_for(name, "-c", 512, "-np", 24, "--cache-mem", "12M")
    choose = random.Random(5)
    bodies = [
        {
            "messages": [{"role": "user", "content": "abc " * choose.randrange(20) + str(i % 9)}],
            "seed": i,
            "max_tokens": 24,
            "ignore_eos": True,
        }
        for i in range(64)
    ]
    leaves_after = [choose.choice([0, 0, 1, 300, 1500]) for _ in bodies]

    def in_a_crowd(body, leave):
        if leave:
            with begun(server, body | {"stream": True}) as response:
                response.read(leave)
        return "".join(
            event["choices"][0]["delta"].get("content") or ""
            for event in server.post(CHAT, body | {"stream": True}).events()
        )

    with ThreadPoolExecutor(len(bodies)) as pool:
        together = list(pool.map(in_a_crowd, bodies, leaves_after))
    alone = [
        server.post(CHAT, body | {"cache_prompt": False}).json()["choices"][0]["message"]["content"] for body in bodies
    ]
    assert together == alone and len(set(alone)) > 50


def test_a_busy_model_makes_way_for_another(lamina, model_file, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.gguf").symlink_to(model_file("llama"))
    with serving(lamina, "--models-dir", tmp_path, "--models-max", 1) as server, ThreadPoolExecutor(6) as pool:
        answered, finished = [], []

        def keep_busy(index):
            while not finished:
                answered.append(server.post(CHAT, HELLO | {"model": "a", "max_tokens": 20 + index, "ignore_eos": True}))

        loops = [pool.submit(keep_busy, index) for index in range(6)]
        try:
            wait_for(lambda: len(answered) > 6, "the first model to be busy")
            assert server.post(CHAT, HELLO | {"model": "b"}).json()["model"] == "b"
        finally:
            finished.append(True)
        for loop in loops:
            loop.result()

        with begun(server, ENDLESS | {"model": "a", "n": 100}):
            shown = [server.post("/api/show", {"model": name}).json() for name in "ab"]
            assert shown[0] == shown[1]
            assert [model["name"] for model in server.request("GET", "/api/ps").json()["models"]] == ["a"]
            with contextlib.closing(server.connect()) as leaving:
                leaving.request("POST", CHAT, json.dumps(HELLO | {"model": "b"}))
                leaving.sock.settimeout(0.3)
                with pytest.raises(TimeoutError):
                    leaving.getresponse()
            server.post("/tokenize", {"model": "a", "content": "a"})


def test_a_folder_of_models_is_served_by_name(lamina, model_file, server, tmp_path):
    (tmp_path / "one.gguf").symlink_to(model_file("llama"))
    (tmp_path / "二 two").mkdir()
    (tmp_path / "二 two" / "model.gguf").symlink_to(model_file("mamba"))
    (tmp_path / "broken.gguf").write_text("<html>")
    with serving(lamina, "--models-dir", tmp_path, "--models-max", 1) as several:
        assert [model["id"] for model in several.request("GET", "/v1/models").json()["data"]] == [
            "broken",
            "one",
            "二 two",
        ]
        with ThreadPoolExecutor(6) as pool:
            answers = list(
                pool.map(
                    lambda name: several.post(CHAT, HELLO | {"model": name}).json()["choices"], ["one", "二 two"] * 3
                )
            )
        assert answers[::2] == [server.post(CHAT, HELLO).json()["choices"]] * 3
        assert answers[1::2] == [answers[1]] * 3 != answers[::2]
        several.post(CHAT, HELLO | {"model": "../one"}, 404)
        several.post(CHAT, HELLO | {"model": "broken"}, 400)
        several.post(CHAT, HELLO, 400)
    with serving(lamina, "--models-dir", tmp_path, "--models-mem", "1M") as small:
        assert "--models-mem" in small.post(CHAT, HELLO | {"model": "one"}, 400).text
