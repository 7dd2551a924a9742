"""Programs that some tests need, and that a developer's machine may lack."""

import os
import shutil

import pytest


def require(name, *candidates):
    """The first of `candidates` that can be run. Without one, it skips; in CI, it fails."""
    for candidate in candidates:
        if found := shutil.which(candidate):
            return found
    return (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
        f"{name} is not installed"
    )
