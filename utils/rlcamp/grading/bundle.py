"""An autograder for Gradescope: the course, its solutions and a secret seed, in one zip."""

import json
import tempfile
import zipfile
from pathlib import Path

from rlcamp.course import copies
from rlcamp.course.folder import Course
from rlcamp.errors import InputError
from rlcamp.grading.assignment import Assignment
from rlcamp.grading.store import new_secret

_SETUP = """#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
export DEBIAN_FRONTEND=noninteractive
apt-get update
apt-get install -y bubblewrap python3 python3-venv
# The system's Python may be too old. uv finds one that is not, or else downloads it.
python3 -m venv uv
uv/bin/pip install uv
uv/bin/uv run --no-project --python '>=3.14' python course/run.py --help
"""

_RUN = """#!/usr/bin/env bash
set -euo pipefail
top="${{AUTOGRADER:-/autograder}}"
out="$(mktemp -d)"
trap 'rm -rf "$out"' EXIT
mkdir "$out/.grading"
cp "$top/source/secret.json" "$out/.grading/"
cd "$top/source/course"
.venv/bin/python -m rlcamp grade "$top/submission" --one-student --out "$out" \\
    --assignment ../assignment.toml{trust}
cp "$out"/gradescope/*/results.json "$top/results/results.json"
"""


def write_bundle(course: Course, path: Path, assignment: Assignment, trust: bool) -> None:
    course.require_solutions("An autograder")
    if path.exists():
        raise InputError(f"{path} exists already. Name a new file.")
    # A JSON string or list is valid TOML.
    toml = f"title = {json.dumps(assignment.title, ensure_ascii=False)}\n"
    toml += f"labs = {json.dumps(list(assignment.points))}\n\n[points]\n"
    toml += "".join(f'"{name}" = {points}\n' for name, points in assignment.points.items())
    texts = {
        "setup.sh": _SETUP,
        "run_autograder": _RUN.format(trust=" --trust" if trust else ""),
        "assignment.toml": toml,
        "secret.json": new_secret(),
    }
    with tempfile.TemporaryDirectory() as folder:
        copies.release(course, Path(folder))
        files = {x.relative_to(folder): x for x in Path(folder).rglob("*") if x.is_file()}
        files |= {x.relative_to(course.root): x for x in course.solutions.rglob("*.py")}
        with zipfile.ZipFile(path, "x", zipfile.ZIP_DEFLATED) as bundle:
            for name, text in texts.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = (0o100755 if text.startswith("#!") else 0o100600) << 16
                bundle.writestr(info, text)
            for inside, file in sorted(files.items()):
                bundle.write(file, f"course/{inside.as_posix()}")
