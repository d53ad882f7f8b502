"""`--json-schema` and `--grammar`. The model's weights are random, so only the grammar keeps its text in order."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from structured_schemas import FORMATS, SCHEMAS

THINKING_TEMPLATE = "{{ messages[0].content.split('</think>')[-1] }}"


@pytest.fixture
def replies(lamina, model):
    def run(*flags, count=8):
        lines = "".join(json.dumps({"prompt": f"text {seed}", "seed": seed}) + "\n" for seed in range(count))
        sampling = ["--temp", 100, "--top-k", 0, "--top-p", 1, "--min-p", 0, "-n", 400]
        return [
            json.loads(line)
            for line in lamina("batch", "-m", model, *sampling, *flags, input=lines).stdout.splitlines()
        ]

    return run


def test_the_validator_knows_every_format():
    """It passes any text in a format that it does not know."""
    assert set(FORMATS) <= Draft202012Validator.FORMAT_CHECKER.checkers.keys()


@pytest.mark.parametrize("schema", SCHEMAS, ids=range(len(SCHEMAS)))
def test_every_finished_reply_is_valid(replies, schema):
    validator = Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER)
    finished = [r["text"] for r in replies("--json-schema", json.dumps(schema)) if r["finish_reason"] == "stop"]
    assert finished
    for text in finished:
        validator.validate(json.loads(text))


def test_a_reply_does_not_depend_on_its_neighbours(replies):
    flags = ["--grammar", 'root ::= " " ([a-zé猫]{1,5} ","){6}']
    together = [r["text"] for r in replies(*flags, count=20)]
    assert together == [r["text"] for r in replies(*flags, "--parallel", 1, "-t", 1, count=20)]
    assert all(re.fullmatch(" ([a-zé猫]{1,5},){6}", text) for text in together)
    assert len(set(together)) == 20


@pytest.mark.parametrize(
    ("flag", "source", "reply"),
    [("--json-schema", '{"const":\n"é"}', '"é"\n'), ("--grammar", 'root ::= " " x\nx ::= "é"', " é\n")],
)
def test_a_source_is_text_or_a_file(lamina, model, tmp_path, flag, source, reply):
    (path := tmp_path / "a file").write_text(source, encoding="utf-8-sig", newline="\r\n")
    for value in (source, path):
        assert lamina("run", "-m", model, "-p", "x", flag, value).stdout == reply


def test_thinking_stays_free(lamina, reciter, tmp_path):
    def reply(template, recited):
        (path := tmp_path / "chat.jinja").write_text(template)
        flags = ["--chat-template-file", path, "--grammar", 'root ::= "42"', "--temp", 0, "-n", 80]
        return lamina("run", "-m", reciter(recited), "-p", "x", *flags).stdout

    assert re.fullmatch(r"so,</think>\s*42\n", reply(THINKING_TEMPLATE + "<think>{{ '\\n' }}", "so,</think>NO"))
    assert reply(THINKING_TEMPLATE + "{{ '\\n' }}", "<think>so,").startswith("<think>so,")
    assert reply(THINKING_TEMPLATE + "<think></think>{{ '\\n' }}", "<think>so,") == "42\n"
    assert reply("{{ messages[0].content }}<|START_THINKING|><|END_THINKING|>{{ '\\n' }}", "<think>so,") == "42\n"
    assert reply("{{ messages[0].content + '\\n' }}", "<think>so,") == "42\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--json-schema", '{"items": {"uniqueItems": true}}'], "--json-schema: #/items/uniqueItems: "),
        (["--json-schema", "{'type': 'object'}"], "not JSON"),
        (["--json-schema", "missing.json"], "missing.json"),
        (["--grammar", "root ::= other"], '--grammar: line 1, column 10: the rule "other"'),
        (["--grammar", "root ::= root"], "no text matches"),
        (["--grammar", 'root ::= "a"', "--json-schema", "{}"], "one --grammar or --json-schema"),
        (["--grammar", 'root ::= "a"', "--ignore-eos"], "end token"),
    ],
)
def test_refusals(lamina, model, flags, message):
    assert message in lamina.error("run", "-m", model, "-p", "x", *flags)
