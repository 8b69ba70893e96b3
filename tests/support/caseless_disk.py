"""caseless_disk.py BACKING MOUNT: shows a folder as a Mac's disk would. It keeps the case of names, and ignores it."""

import os
import sys
from pathlib import Path

import mfusepy

STATUS = ("st_atime", "st_ctime", "st_gid", "st_ino", "st_mode", "st_mtime", "st_nlink", "st_size", "st_uid")


class CaselessDisk(mfusepy.Operations):
    use_ns = True

    def __init__(self, backing):
        self._backing = Path(backing)

    def _real(self, path):
        real = self._backing
        for part in filter(None, path.split("/")):
            names = [] if os.path.lexists(real / part) else [each.name for each in real.iterdir()]
            real /= next((name for name in names if name.casefold() == part.casefold()), part)
        return real

    def getattr(self, path, fh=None):
        status = self._real(path).lstat()
        return {name: getattr(status, f"{name}_ns" if name.endswith("time") else name) for name in STATUS}

    def readdir(self, path, fh):
        return [".", "..", *(each.name for each in self._real(path).iterdir())]

    def rename(self, old, new):
        source, target = self._real(old), self._real(new)
        source.rename(target.with_name(Path(new).name) if source == target else target)
        return 0

    def statfs(self, path):
        status = os.statvfs(self._backing)
        return {name: getattr(status, name) for name in ("f_bavail", "f_bfree", "f_blocks", "f_bsize", "f_frsize")}

    def create(self, path, mode, flags=os.O_RDWR | os.O_CREAT):
        return os.open(self._real(path), flags, mode)

    def open(self, path, flags):
        return os.open(self._real(path), flags)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        return os.pwrite(fh, data, offset)

    def readlink(self, path):
        return str(self._real(path).readlink())

    def release(self, path, fh):
        return os.close(fh) or 0

    def truncate(self, path, length, fh=None):
        return os.truncate(self._real(path), length) or 0

    def chmod(self, path, mode):
        return self._real(path).chmod(mode) or 0

    def utimens(self, path, times=None):
        return os.utime(self._real(path), **({"ns": times} if times else {})) or 0

    def mkdir(self, path, mode):
        return self._real(path).mkdir(mode) or 0

    def rmdir(self, path):
        return self._real(path).rmdir() or 0

    def unlink(self, path):
        return self._real(path).unlink() or 0

    def link(self, target, source):
        return self._real(target).hardlink_to(self._real(source)) or 0

    def symlink(self, target, source):
        return self._real(target).symlink_to(source) or 0


if __name__ == "__main__":
    no_caches = {"attr_timeout": 0, "entry_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(CaselessDisk(sys.argv[1]), sys.argv[2], foreground=True, nothreads=True, **no_caches)
