"""Two replicas on loopback, behind Ray Serve or HAProxy."""

import contextlib
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from serving import Server, serving, wait_for

ROOT = Path(__file__).parents[3]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_healthy(front):
    with contextlib.suppress(ConnectionError):
        return front.request("GET", "/health").status == 200


def servers_with(flag):
    """The process ids of each `lamina serve` that has this on its command line."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            words = path.read_text(errors="replace").split("\0")
            if words[0].endswith("/lamina") and words[1] == "serve" and str(flag) in words:
                found.append(int(path.parent.name))
    return found


@contextlib.contextmanager
def behind_haproxy(lamina, flags, folder):
    with contextlib.ExitStack() as stack:
        ports = {"8080": free_port()}
        for name in ("8081", "8082"):
            ports[name] = stack.enter_context(serving(lamina, "-t", 1, *flags, may_die=True)).port
        example = (ROOT / "examples/haproxy.cfg").read_text()
        example += "resolvers default\n"  # or HAProxy looks for a route to the system's name server
        (path := folder / "haproxy.cfg").write_text(re.sub(r"\b808\d\b", lambda port: str(ports[port[0]]), example))
        process = stack.enter_context(subprocess.Popen([shutil.which("haproxy") or "/usr/sbin/haproxy", "-f", path]))
        stack.callback(process.terminate)
        front = Server(process, ports["8080"], None)
        wait_for(lambda: is_healthy(front), "HAProxy")
        yield front


def keep_ray_on_loopback(patch, home):
    # Without this file Ray asks the clouds' metadata services where it runs, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    patch.setenv("HOME", str(home))
    patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    patch.setenv("RAY_USAGE_STATS_REPORT_URL", "")  # which would be told that they are off
    patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on Linux too: 127.0.0.1, not the route to a name server
    patch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"GPU": 0, "TPU": 0}))  # a TPU is looked up in such a service


@contextlib.contextmanager
def behind_ray(lamina, flags, folder):
    with pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        keep_ray_on_loopback(patch, folder)
        patch.setenv("PYTHONPATH", str(ROOT / "build/python"))
        import ray
        from ray import serve

        cluster = ray.init(
            "local", num_cpus=2, include_dashboard=False, log_to_driver=False, object_store_memory=1 << 28
        )
        stack.callback(ray.shutdown)
        port = free_port()
        serve.start(http_options={"host": "127.0.0.1", "port": port})
        command = [Path(sys.executable).with_name("serve"), "run", "--non-blocking", "lamina.ray:application"]
        arguments = [f"flags={shlex.join(map(str, flags))}", "cpus=1"]
        subprocess.run(
            [*command, *arguments], env=os.environ | {"RAY_ADDRESS": cluster.address_info["gcs_address"]}, check=True
        )
        front = Server(None, port, None)
        wait_for(lambda: is_healthy(front), "Ray Serve")
        yield front
