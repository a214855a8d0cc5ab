"""Compiles in another process, which no formula or pass can take Python down with, and keeps the
result on disk."""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path

from . import _native
from .errors import CompileError, FileError
from .install import PREFIX, PROGRAM
from .kernel import Program
from .source import Source, compile_error

_loaded: weakref.WeakValueDictionary[str, Program] = weakref.WeakValueDictionary()


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "wavesmith"
    return Path(os.environ.get("WAVESMITH_CACHE") or usual).absolute()


@functools.lru_cache(maxsize=1024)
def _fingerprint(file: Path, *_stamp: int) -> str:
    return _native.fingerprint(file)


def _key(text: str, flags: list[str], pipeline: str, target: str) -> str:
    parts = [text, *flags]
    try:
        for file in _native.ingredients(PREFIX, pipeline, target):
            facts = file.stat()
            parts += [file.name, _fingerprint(file, facts.st_ino, facts.st_size, facts.st_ctime_ns)]
    except (_native.Refusal, OSError) as error:
        raise CompileError(str(error)) from None
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _contents(entry: Path) -> str:
    return " ".join(_native.fingerprint(file) for file in sorted(entry.glob("kernel/*")))


def _read(entry: Path, name: str) -> Program | None:
    """None if it is missing or damaged."""
    try:
        is_whole = (entry / "contents").read_text() == _contents(entry)
        return Program(entry / f"kernel/{name}.toml") if is_whole else None
    except (OSError, ValueError, FileError, _native.Refusal):
        return None


def _compile(folder: Path, source: Source, flags: list[str]) -> Program:
    file = folder / "formula.toml"
    file.write_text(source.text(), encoding="utf-8")
    done = subprocess.run(
        [PROGRAM, "compile", file, "-o", folder / "kernel", *flags],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        message = done.stderr.replace(f"{folder}/", "")
        raise compile_error(message or f"the compiler ended with status {done.returncode}")
    (folder / "contents").write_text(_contents(folder))
    return Program(folder / f"kernel/{source.name}.toml")


def _scratch_beside(entry: Path) -> Path:
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=entry.parent, prefix="."))
    except OSError:  # Kernels then last only as long as the process.
        return Path(tempfile.mkdtemp())


def _compile_into(entry: Path, source: Source, flags: list[str]) -> Program:
    """An entry appears whole or not at all. Of two processes, the first to finish keeps its own."""
    scratch = _scratch_beside(entry)
    try:
        program = _compile(scratch, source, flags)
        if _read(entry, source.name) is None:
            shutil.rmtree(entry, ignore_errors=True)
        try:
            scratch.rename(entry)
        except OSError:
            pass
        return program
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def program_for(source: Source, target: str, for_size: str, pipeline: str) -> Program:
    options = {"target": target, "for-size": for_size, "pipeline": pipeline}
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    key = _key(source.text(), flags, pipeline, target)
    entry = cache_folder() / key
    try:
        program = (
            _loaded.get(key) or _read(entry, source.name) or _compile_into(entry, source, flags)
        )
    except OSError as error:
        raise CompileError(f"the kernel cannot be compiled: {error}") from None
    _loaded[key] = program
    return program
