"""Find the one kind of damage on which HDF5 does not fail, but loops for ever.

Text lies in global heaps, which have no checksum. HDF5 walks a heap by its objects' sizes, and
never gets past free space of size 0.
"""

import mmap
import struct
from typing import BinaryIO

_SIGNATURE = b"GCOL\x01\0\0\0"
_HEADER = struct.Struct("<H6xQ")  # of an object: its index, with 0 for free space, and its size


def check_heaps(file: BinaryIO) -> None:
    """Raise `ValueError` for a heap that cannot be walked to its end."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(_SIGNATURE)
        while start >= 0:
            place, end = start + _HEADER.size, start + _HEADER.unpack_from(content, start)[1]
            while place + _HEADER.size <= end:
                index, size = _HEADER.unpack_from(content, place)
                length = _HEADER.size + -(-size // 8) * 8 if index else size
                if not 0 < length <= end - place:
                    raise ValueError("a global heap is damaged")
                place += length
            start = content.find(_SIGNATURE, place)
