import contextlib
import functools

import pytest

from scripted import write_scripted
from serving import serving


@pytest.fixture(scope="session")
def server_for(lamina, model_file):
    """`server_for("llama", "--api-key", "k")` serves that case. All tests that ask for the same share it."""
    with contextlib.ExitStack() as servers:

        @functools.cache
        def start(name, *flags):
            return servers.enter_context(serving(lamina, "-m", model_file(name), *flags))

        yield start


@pytest.fixture(scope="session")
def server(server_for):
    return server_for("llama", "-c", 2048)


@pytest.fixture(scope="session")
def scripted(lamina, tmp_path_factory):
    """Serves the model of scripted.py, by the name "scripted"."""
    with serving(
        lamina, "-m", write_scripted(tmp_path_factory.mktemp("model") / "scripted.gguf"), "-a", "scripted"
    ) as server:
        yield server
