"""`lamina run` as a person meets it, on a pseudo-terminal."""

import contextlib
import json
import os
import pty
import re
import select
import subprocess

import pytest

CTRL_C, CTRL_D, UP, BACKSPACE = "\x03", "\x04", "\x1b[A", "\x7f"
PROMPT = r"\x1b\[\?2004h[^\n]*> "


class Terminal:
    def __init__(self, command):
        self.screen, inner = pty.openpty()
        self.unread = b""
        environment = os.environ | {"TERM": "xterm", "LC_ALL": "C", "EDITRC": os.devnull}
        command = ["setsid", "--ctty", *map(str, command)]  # so that Ctrl-C reaches it
        self.process = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, env=environment)
        os.close(inner)

    def send(self, keys):
        os.write(self.screen, keys.encode())

    def expect(self, pattern):
        """What is shown up to the end of the next match."""
        while not (match := re.search(pattern.encode(), self.unread)):
            assert select.select([self.screen], [], [], 60)[0], self.unread
            self.unread += os.read(self.screen, 4096)
        shown, self.unread = self.unread[: match.end()], self.unread[match.end() :]
        return shown.decode(errors="replace")

    def enter(self, line):
        self.send(line + "\r")
        return self.expect(PROMPT)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)


@pytest.fixture
def start(lamina):
    with contextlib.ExitStack() as stack:
        yield lambda *flags: stack.enter_context(contextlib.closing(Terminal([lamina.path, "run", *flags])))


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "chat.json"


def contents(path):
    return [message["content"] for message in json.loads(path.read_text())["messages"]]


def test_editing_and_commands(start, reciter, saved):
    terminal = start("-m", reciter("Sure."), "--chat-file", saved, "--system", "S")
    terminal.expect(PROMPT)
    assert "no turn" in terminal.enter("/undo")
    assert "Sure.\r\n" in terminal.enter(f"größe 猫犬{BACKSPACE}")
    assert re.search(r" [1-9]\d+ cached", terminal.enter(f"{UP}!"))
    assert contents(saved) == ["S", "größe 猫", "Sure.", "größe 猫!", "Sure."]
    terminal.enter("/undo")
    assert contents(saved) == ["S", "größe 猫", "Sure."]
    assert "/regenerate" in terminal.enter("/help")
    assert "no command" in terminal.enter("/nothing")
    terminal.enter("/clear")
    terminal.enter("one\\\rtwo")
    terminal.enter("\x1b[200~/exit\r\tä\x1b[201~")
    assert contents(saved) == ["S", "one\ntwo", "Sure.", "/exit\n\tä", "Sure."]
    terminal.send("/exit\r")
    assert terminal.process.wait(60) == 0


def test_regenerating_replaces_the_reply_even_with_a_seed(start, model, saved):
    terminal = start("-m", model, "--chat-file", saved, "-s", 1, "-n", 20, "--ignore-eos")
    terminal.expect(PROMPT)
    terminal.enter("hi")
    before = contents(saved)
    terminal.enter("/regenerate")
    assert len(contents(saved)) == 2 and contents(saved)[1] != before[1]


def test_ctrl_c_stops_the_reply_and_not_the_chat(start, model, saved):
    terminal = start("-m", model, "--chat-file", saved, "-c", 256, "--ignore-eos", "--context-shift", "-s", 1)
    terminal.expect(PROMPT)
    terminal.send("never end\r")
    terminal.expect(r"(?s)\?2004l.{50}")
    terminal.send(CTRL_C)
    assert "interrupted" in terminal.expect(PROMPT)
    assert contents(saved)[0] == "never end" and contents(saved)[1]

    terminal.send("half a thought" + CTRL_C)
    terminal.expect(PROMPT)
    terminal.send(CTRL_D)
    assert terminal.process.wait(60) == 0 and len(contents(saved)) == 2


def test_a_failed_turn_leaves_the_chat_as_it_was(start, reciter, saved):
    terminal = start("-m", reciter("Sure."), "--chat-file", saved, "-c", 64)
    terminal.expect(PROMPT)
    assert "lamina: error:" in terminal.enter("X" * 70)
    terminal.enter("hi")
    assert contents(saved) == ["hi", "Sure."]

    saved.write_text("edited meanwhile")
    assert "not saved" in terminal.enter("/undo")
    assert saved.read_text() == "edited meanwhile"


def test_a_model_cannot_command_the_terminal(lamina, start, reciter):
    text = "A\x1b[2J\x07\r\x9bZ"
    path = reciter(text)
    assert "A␛[2J␇␍\ufffdZ" in start("-m", path, "-p", "x").expect("Z")
    assert lamina("run", "-m", path, "-p", "x", input=b"").stdout == f"{text}\n".encode()
