"""Where the command, the plugins, the configs and the SDK are."""

from pathlib import Path

from . import _native

_PACKAGE = Path(_native.__file__).resolve().parent

#: Holds bin, include, lib and share. A wheel has it inside, and an install has the package inside.
PREFIX = _PACKAGE / "prefix" if (_PACKAGE / "prefix").is_dir() else _PACKAGE.parents[3]
PROGRAM = PREFIX / "bin/wavesmith"
