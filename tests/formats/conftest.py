import pytest

from tests.formats.released import unpack_release


@pytest.fixture(scope="package")
def release(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("release"))
