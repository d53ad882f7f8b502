import itertools

import pytest

from zoo import CASES
from zoo.files import write_model
from zoo.model import Model


@pytest.fixture(scope="session")
def model(model_file):
    return model_file("llama")


@pytest.fixture
def reciter(tmp_path):
    """`reciter(text)` is a model that answers a line feed with `text`, in which no byte may come twice, and stops."""

    def make(text, metadata=None):
        built = Model(CASES["llama"])
        tensors, names = built.tensors, built.metadata["tokenizer.ggml.tokens"]
        for name in tensors:
            if name.endswith(("attn_output.weight", "ffn_down.weight")) or name == "output.weight":
                tensors[name][:] = 0
        tokens = [names.index(f"<0x{byte:02X}>") for byte in b"\n" + text.encode()] + [names.index("</s>")]
        for token, following in itertools.pairwise(tokens):
            tensors["output.weight"][following] = tensors["token_embd.weight"][token]
        built.metadata |= metadata or {}
        return write_model(tmp_path / "reciter.gguf", built)

    return make
