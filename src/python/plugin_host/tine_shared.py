"""Memory that the plugin host and all its sessions share. It never reaches a disk, since it may hold secrets.

There is no lock. A key decides where its entry lies, and one that another has overwritten fails its checksum.
"""
from __future__ import annotations

import hashlib
import marshal
import mmap
import struct
from typing import Any

# Only the pages that are used take memory.
SIZE = 64 << 20
LARGEST_ENTRY = 4 << 20
HEADER = struct.Struct("I16s")

memory = mmap.mmap(-1, SIZE + HEADER.size + LARGEST_ENTRY)


def locate(key: str) -> tuple[bytes, int]:
    digest = hashlib.blake2b(key.encode(errors="surrogatepass")).digest()
    return digest, int.from_bytes(digest[:8]) % (SIZE // mmap.PAGESIZE) * mmap.PAGESIZE


def checksum(digest: bytes, content: bytes) -> bytes:
    return hashlib.blake2b(content, key=digest, digest_size=16).digest()


def put(key: str, value: Any) -> None:
    digest, start = locate(key)
    content = marshal.dumps(value)
    if len(content) <= LARGEST_ENTRY:
        entry = HEADER.pack(len(content), checksum(digest, content)) + content
        memory[start:start + len(entry)] = entry


def get(key: str) -> Any:
    """`None` if it is not there, or no longer."""
    digest, start = locate(key)
    length, expected = HEADER.unpack_from(memory, start)
    start += HEADER.size
    content = memory[start:start + min(length, LARGEST_ENTRY)]
    return marshal.loads(content) if checksum(digest, content) == expected else None
