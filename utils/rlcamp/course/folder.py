"""Find the course that a command or a notebook belongs to, and import its labs as they are now."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from rlcamp.errors import InputError


@dataclass(frozen=True)
class Course:
    root: Path

    @classmethod
    def find(cls) -> Course:
        """Look in the current folder and upward, as git does; then where `run.py` stands."""
        here = Path.cwd().resolve()
        fallback = [Path(os.environ["RLCAMP_COURSE"])] if os.environ.get("RLCAMP_COURSE") else []
        for course in map(cls, (here, *here.parents, *fallback)):
            if course.keys.is_dir() or course.checks.is_dir():
                return course
        raise InputError(
            f"There is no course in {here} or above it (a course has a labs/keys folder). "
            "Change to the course's folder, or make one with `rlcamp init DIR`."
        )

    @property
    def labs(self) -> Path:
        return self.root / "labs"

    @property
    def keys(self) -> Path:
        return self.labs / "keys"

    @property
    def notebooks(self) -> Path:
        return self.root / "notebooks"

    @property
    def solutions(self) -> Path:
        return self.root / "solutions"

    @property
    def checks(self) -> Path:
        return self.solutions / "checks"

    @property
    def state(self) -> Path:
        """What rlcamp remembers between commands."""
        return self.root / ".rlcamp"

    def require_solutions(self, purpose: str) -> None:
        if not self.checks.is_dir():
            raise InputError(f"{purpose} needs solutions/, which only the instructor's copy has.")

    def lab_versions(self) -> dict[Path, tuple[int, int]]:
        """Something that changes whenever a lab file is saved."""
        versions = {}
        for path in self.labs.glob("*.py"):
            with suppress(FileNotFoundError):  # an editor is replacing it
                versions[path] = path.stat().st_mtime_ns, path.stat().st_size
        return versions

    def forget(self, package: str = "labs") -> None:
        """Make the next import from `package` run what is on disk now, in this course."""
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
        if str(self.root) in sys.path:
            sys.path.remove(str(self.root))
        sys.path.insert(0, str(self.root))
        invalidate_caches()
        folder = str(self.root / package)
        loader: Any = self.loader
        sys.path_importer_cache[folder] = FileFinder(folder, (loader, [".py"]))

    def loader(self, module: str, path: str) -> SourceFileLoader:
        return _SourceOnly(module, path)

    def load(self, module: str) -> ModuleType:
        """Import a module such as `labs.gae` afresh."""
        self.forget(module.partition(".")[0])
        return import_module(module)


class _SourceOnly(SourceFileLoader):
    """Ignores cached bytecode, which misses an edit of equal length within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)
