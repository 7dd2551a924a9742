"""A small real file system that can be filled to its last byte."""

import errno
import os
import shutil
import subprocess
from contextlib import contextmanager

MIB = 2**20


class CannotMount(Exception):
    pass


class Disk:
    def __init__(self, path):
        self.path, self._filler = path, path / "filler"
        self._filler.touch()

    def leave(self, free_bytes):
        """Takes or gives back room until about this much is free."""
        size = self._filler.stat().st_size + shutil.disk_usage(self.path).free - free_bytes
        with self._filler.open("r+b") as filler:
            filler.truncate(size)
            os.posix_fallocate(filler.fileno(), 0, size)

    def fill(self):
        """Writes until the kernel refuses, so it is safe beside another writer."""
        with self._filler.open("ab", buffering=0) as filler:
            try:
                while True:
                    filler.write(bytes(MIB))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def empty(self):
        os.truncate(self._filler, 0)


@contextmanager
def small_disk(path, size_bytes):
    """A tmpfs, which takes Linux and the right to mount."""
    path.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={size_bytes}", "tmpfs", path]
    try:
        subprocess.run(command, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise CannotMount("a tmpfs cannot be mounted here") from error
    try:
        yield Disk(path)
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)
