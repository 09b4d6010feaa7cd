"""Writing a file so that no reader sees half of it."""

import uuid
from pathlib import Path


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
