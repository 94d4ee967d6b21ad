"""Skip a test, saying why, where the machine lacks what it needs. CI allows no skip."""

import shutil
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).parents[1] / "node_modules"


def program(name):
    """The path of a program on PATH."""
    return shutil.which(name) or pytest.skip(f"needs `{name}` on PATH; .ci/run installs it")


def node_package(name):
    """The folder of a package that tests/package.json pins."""
    folder = NODE_MODULES / name
    if not folder.is_dir():
        pytest.skip(f"needs Node and the npm package {name}: run `make node-packages`")
    return folder
