"""`tokenizer.ggml.suppress_tokens`."""

from zoo import CASES
from zoo.model import Model


def test_a_suppressed_token_is_never_generated(lamina, reciter):
    barred = Model(CASES["llama"]).metadata["tokenizer.ggml.tokens"].index("<0x63>")
    model = reciter("abcd", {"tokenizer.ggml.suppress_tokens": [barred]})
    reply = lamina("run", "-m", model, "-p", "x", "--temp", 0, "-n", 3).stdout
    assert reply.startswith("ab")
    assert not reply.startswith("abc")
