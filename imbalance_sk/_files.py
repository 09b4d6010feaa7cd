"""Writing a file so that no reader sees half of it."""

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO


def write_whole(path: Path, content: str | bytes) -> None:
    """Write aside and then rename, so that a failed write leaves an earlier file whole."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if isinstance(content, str):
            draft.write_text(content, encoding="utf-8")
        else:
            draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def append_whole(file: IO[bytes], content: bytes) -> int:
    """Add all of `content` to an unbuffered file, or none of it, and return where it begins."""
    start, rest = file.seek(0, os.SEEK_END), memoryview(content)
    try:
        while rest:
            rest = rest[file.write(rest) :]
    except OSError:
        with suppress(OSError):
            file.truncate(start)
        raise
    return start
