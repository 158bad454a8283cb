"""A small disk that a test can fill: a tmpfs in a mount namespace of its own.

    with Disk(size_mb=256) as disk, Stack(disk=disk) as stack:
        with disk.full():
            ...

It takes memory only for what it holds, but for its whole size while it is full.
Tables fail to grow at once. PostgreSQL panics only when it needs another 16 MB file of WAL, which
`SELECT pg_switch_wal()` brings about.
"""

import errno
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

_MOUNT = 'mount -t tmpfs -o "size=$1m,mode=755" tmpfs "$2" && echo mounted && exec cat'
_PAGE = 4096


class Disk:
    def __init__(self, size_mb):
        self._size_mb = size_mb

    def __enter__(self):
        with ExitStack() as made:
            point = made.enter_context(tempfile.TemporaryDirectory(prefix="cardclash-disk-"))
            as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
            command = ["unshare", *as_root, "--mount", "sh", "-c", _MOUNT, "sh"]
            # It keeps the namespace until its input ends, which it does with this process.
            keeper = made.enter_context(
                subprocess.Popen(
                    [*command, str(self._size_mb), point],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
            )
            said = keeper.stdout.readline()
            assert said == "mounted\n", f"cannot mount a tmpfs: {said}"
            # By this path the mount can be used from outside its namespace.
            self.path = Path(f"/proc/{keeper.pid}/root{os.path.realpath(point)}")
            self._made = made.pop_all()
        return self

    def __exit__(self, *_):
        self._made.close()

    def take_postgres(self, data_dir):
        """Move the PostgreSQL of a stack that is not running here."""
        cluster, moved = data_dir / "postgres", self.path / "postgres"
        shutil.move(cluster, moved)
        cluster.symlink_to(moved)

    def fill(self):
        """Take all the space that is left. Call it again to take what has been freed since."""
        with open(self.path / "ballast", "ab") as ballast:
            step = self._size_mb * 2**20
            while step >= _PAGE:
                try:
                    os.posix_fallocate(ballast.fileno(), os.fstat(ballast.fileno()).st_size, step)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    step = min(step // 2, shutil.disk_usage(self.path).free) // _PAGE * _PAGE

    def free(self):
        (self.path / "ballast").unlink(missing_ok=True)

    @contextmanager
    def full(self):
        try:
            self.fill()
            yield
        finally:
            self.free()
