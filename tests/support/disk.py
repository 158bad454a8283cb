"""A small disk that a test can fill: a tmpfs in a mount namespace of its own.

    with Disk(size_mb=256) as disk, Stack(disk=disk) as stack:
        with disk.full():
            ...

It takes memory only for what it holds, since it is filled by shrinking it.
Tables fail to grow at once. PostgreSQL panics only when it needs another 16 MB file of WAL, which
`SELECT pg_switch_wal()` brings about.
"""

import errno
import os
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

_MOUNT = """
    mount -t tmpfs -o "size=$1m,mode=755" tmpfs "$2" && echo mounted || exit
    while read bytes; do mount -o "remount,size=$bytes" "$2" 2>/dev/null; echo $?; done"""
_STEP_BYTES = 16 * 2**20


class Disk:
    def __init__(self, size_mb):
        self._size_mb = size_mb
        self._filler = None
        self._freed = threading.Event()

    def __enter__(self):
        with ExitStack() as made:
            point = made.enter_context(tempfile.TemporaryDirectory(prefix="cardclash-disk-"))
            as_root = [] if os.geteuid() == 0 else ["--user", "--map-root-user"]
            command = ["unshare", *as_root, "--mount", "sh", "-c", _MOUNT, "sh"]
            # It keeps the namespace until its input ends, which it does with this process.
            self._keeper = keeper = made.enter_context(
                subprocess.Popen(
                    [*command, str(self._size_mb), point],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    start_new_session=True,
                )
            )
            said = keeper.stdout.readline()
            assert said == "mounted\n", f"cannot mount a tmpfs: {said}"
            # By this path the mount can be used from outside its namespace.
            self.path = Path(f"/proc/{keeper.pid}/root{os.path.realpath(point)}")
            self._made = made.pop_all()
        return self

    def __exit__(self, *_):
        self.free()
        self._made.close()

    def take_postgres(self, data_dir):
        """Move the PostgreSQL of a stack that is not running here."""
        cluster, moved = data_dir / "postgres", self.path / "postgres"
        shutil.move(cluster, moved)
        cluster.symlink_to(moved)

    def fill(self):
        """Take all the space, and until `free` also what is freed, as by a temporary file."""
        # An attempt fails if what it holds has meanwhile grown past the new size.
        sizes = (shutil.disk_usage(self.path).used + _STEP_BYTES for _ in range(20))
        assert any(map(self._resize, sizes))
        self._take_the_rest()
        if self._filler is None:
            self._freed.clear()
            self._filler = threading.Thread(target=self._keep_full, daemon=True)
            self._filler.start()

    def free(self):
        if self._filler:
            self._freed.set()
            self._filler.join()
            self._filler = None
        (self.path / "ballast").unlink(missing_ok=True)
        assert self._resize(self._size_mb * 2**20)

    def _resize(self, size):
        print(min(size, self._size_mb * 2**20), file=self._keeper.stdin, flush=True)
        return self._keeper.stdout.readline() == "0\n"

    def _keep_full(self):
        while not self._freed.wait(0.02):
            self._take_the_rest()

    def _take_the_rest(self):
        with open(self.path / "ballast", "ab") as ballast:
            while rest := shutil.disk_usage(self.path).free:
                try:
                    end = os.fstat(ballast.fileno()).st_size
                    os.posix_fallocate(ballast.fileno(), end, min(rest, _STEP_BYTES))
                except OSError as error:
                    if error.errno != errno.ENOSPC:  # or else somebody took some meanwhile
                        raise

    @contextmanager
    def full(self):
        try:
            self.fill()
            yield
        finally:
            self.free()
