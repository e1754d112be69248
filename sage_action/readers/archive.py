"""JSON members of a zip archive, stored with deflate or Zstandard, within the size limits."""

import copy
import sys
import zipfile
import zlib
from typing import Any

from sage_action.errors import ResultsError
from sage_action.readers import limits, values
from sage_action.readers.source import Source

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTANDARD = 93
# zipfile raises RuntimeError for an encrypted member, and OSError for an impossible offset.
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, OSError, RuntimeError, ValueError)


class Archive(zipfile.ZipFile):
    def __init__(self, source: Source) -> None:
        self._source = source
        try:
            super().__init__(source.path)
        except _DAMAGE as error:
            raise source.damaged("its index", "archive", values.show(str(error))) from None
        # A name that was written twice means its last entry.
        self.members = {info.filename: info for info in self.infolist()}

    def check_size(self) -> None:
        """Refuses by the index alone, since no member is unpacked past its stated size."""
        sizes = [info.file_size for info in self.members.values()]
        limits.check(sum(sizes), limits.UNPACKED_BYTES, self._source.name, "unpacked bytes")
        limits.check(max(sizes, default=0), limits.FILE_BYTES, self._source.name, "bytes in one member")

    def json(self, name: str) -> Any:
        try:
            text = self._unpack(self.members[name]).decode()
        except _DAMAGE as error:
            raise self._source.damaged(values.show(name), "archive", values.show(str(error))) from None
        try:
            return self._source.parse_json(text)
        except ResultsError:
            raise self._source.damaged(values.show(name), "archive", "this member is not JSON") from None

    def _unpack(self, info: zipfile.ZipInfo) -> bytes:
        if info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with self.open(info) as member:
                return member.read(info.file_size + 1)
        if info.compress_type != _ZSTANDARD:
            raise zipfile.BadZipFile(f"compression method {info.compress_type} is not supported")
        # zipfile lacks Zstandard before Python 3.14, and stops after one frame since: take the raw bytes.
        raw = copy.copy(info)
        raw.compress_type, raw.file_size = zipfile.ZIP_STORED, info.compress_size
        del raw.CRC
        with self.open(raw) as member, zstd.ZstdFile(member) as frames:
            data = frames.read(info.file_size + 1)
        if len(data) != info.file_size or zlib.crc32(data) != info.CRC:
            raise zipfile.BadZipFile("its size or checksum is wrong")
        return data
