import contextlib
import functools

import pytest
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
