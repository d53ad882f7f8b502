"""Runs clang-tidy on the files that have not yet passed in their present form.

Most of its time goes to parsing headers, so the files of a target are checked as one translation unit.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lamina/tidy"


@dataclass(frozen=True)
class Source:
    path: Path
    target: str
    flags: tuple[str, ...]


@functools.cache
def names_included_by(path: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.M)


def sources_of(build: Path) -> Iterator[Source]:
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words, path = shlex.split(entry["command"]), Path(entry["file"])
        flags = tuple(word for word in words[1 : words.index("-o")] if not word.startswith("-W"))
        target = words[words.index("-o") + 1].partition(".dir/")[0]
        members = map(Path, names_included_by(path)) if path.parent.name == "Unity" else [path]
        yield from (Source(member.resolve(), target, flags) for member in members)


def files_read_by(source: Source) -> list[Path]:
    """The file and the project's headers that it may include, whatever #if says."""
    folders = [Path(flag[2:]) for flag in source.flags if flag.startswith("-I")]
    found = [source.path]
    for path in found:
        for name in names_included_by(path):
            headers = (folder / name for folder in (path.parent, *folders))
            header = next((header.resolve() for header in headers if header.is_file()), None)
            if header and header not in found:
                found.append(header)
    return found


def mark_of(source: Source, build: Path, tool: str) -> Path:
    """The file whose presence says that this has passed. Its name does not depend on where the checkout is."""
    place = " ".join([str(source.path), *source.flags]).replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
    texts = [path.read_text() for path in (Path(__file__), CONFIG, *files_read_by(source))]
    return PASSED / hashlib.sha256(json.dumps([tool, place, texts]).encode()).hexdigest()


def run_tidy(sources: list[Source]) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source.path}"  // NOLINT(bugprone-suspicious-include)\n' for source in sources)
        unit.flush()
        command = [TIDY, "--quiet", f"--config-file={CONFIG}", "--header-filter=.*", unit.name]
        if sources[0].path.is_relative_to(ROOT / "tests"):
            command.append("--checks=-bugprone-throwing-static-initialization")  # a test program may end that way
        return subprocess.run([*command, "--", *sources[0].flags], capture_output=True, text=True)


def units_of(sources: list[Source]) -> list[list[Source]]:
    """The longest first, so that none is left to run alone at the end."""
    alike = defaultdict(list)
    for source in sorted(sources, key=lambda source: source.path):
        alike[source.target, source.flags].append(source)
    return sorted(alike.values(), key=len, reverse=True)


def check(unit: list[Source], marks: dict[Source, Path]) -> bool:
    done = run_tidy(unit)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    for source in unit:
        marks[source].touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT], help="only these files and folders")
    arguments = parser.parse_args()
    build, paths = arguments.build.resolve(), [path.resolve() for path in arguments.paths]
    sources = {source for source in sources_of(build) if any(map(source.path.is_relative_to, paths))}
    if not sources:
        parser.error("the build compiles no such file")

    version = subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout
    marks = {source: mark_of(source, build, version.splitlines()[0]) for source in sources}
    unchecked = [source for source, mark in marks.items() if not mark.exists()]
    print(f"clang-tidy: checking {len(unchecked)} of {len(sources)} files", flush=True)
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(check, marks=marks), units_of(unchecked)))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
