"""Which replica a request goes to. None of this needs Ray."""

import collections
import json

import pytest

from lamina.ray._affinity import affinity_of, preference

SYSTEM = {"role": "system", "content": "Be brief."}
FIRST = {"role": "user", "content": "Why?"}
LATER = [{"role": "assistant", "content": "Because."}, {"role": "user", "content": "And then?"}]
IN_PARTS = {"role": "user", "content": [{"type": "text", "text": "Why?", "cache_control": {"type": "ephemeral"}}]}


def affinity(**request):
    return affinity_of(json.dumps(request).encode())


def test_every_turn_has_the_key_of_the_first():
    first = affinity(messages=[SYSTEM, FIRST])
    assert first == affinity(messages=[SYSTEM, FIRST, *LATER]) == affinity(messages=[IN_PARTS, *LATER])
    assert first == affinity(input="Why?") == affinity(input=[FIRST, *LATER])
    assert first != affinity(messages=[SYSTEM, LATER[1]])
    assert affinity(prompt="a" * 5000) == affinity(prompt="a" * 5000 + "b") != affinity(prompt="b" * 5000)
    assert affinity(prompt_cache_key="k", input="a") == affinity(prompt_cache_key="k", input="b")


@pytest.mark.parametrize(
    "body", [b"", b"\xff", b"[" * 9999, b"[]", b'{"messages": [1, {"role": "user"}], "prompt": {}}']
)
def test_what_has_no_conversation_is_spread(body):
    assert affinity_of(body) != affinity_of(body)


def test_a_replica_that_goes_or_comes_moves_only_its_own_conversations():
    def homes(seats):
        return [preference(affinity(input=str(index)), seats)[0] for index in range(900)]

    before = homes({"a": 0, "b": 1, "c": 2})
    assert min(collections.Counter(before).values()) > 250
    assert all(new == old for old, new in zip(before, homes({"a": 0, "c": 2})) if old != "b")
    assert homes({"a": 0, "d": 1, "c": 2}) == [home.replace("b", "d") for home in before]
    assert set(homes({"a": 0, "b": 0})) == {"a", "b"}


def test_a_responses_id_leads_back_to_its_replica():
    continued = affinity(input="More", previous_response_id="resp_b-2_" + "x" * 24)
    assert preference(continued, {"a": 0, "b-2": 1}) == ["b-2"]
