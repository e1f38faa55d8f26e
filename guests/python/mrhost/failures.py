"""Exceptions as text that points at the author's own code.

The `traceback` module would import more modules and read files, and a component can do neither.
"""

from pathlib import PurePosixPath
from traceback import walk_tb

MAX_FRAMES = 12

sources: dict[str, tuple[str, list[str]]] = {}
"""The name to show and the lines of each file that was imported when the component was built."""

_SDK = PurePosixPath(__file__).parent


def _frames(error: BaseException) -> list[tuple[str, int, str]]:
    """The path, line and function of each frame outside the SDK, innermost first."""
    frames = [(frame.f_code, line) for frame, line in walk_tb(error.__traceback__)]
    return [
        (code.co_filename, line, code.co_name)
        for code, line in reversed(frames)
        if PurePosixPath(code.co_filename).parent != _SDK
    ]


def _headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _place(path: str, line: int) -> str:
    return f"{sources[path][0] if path in sources else PurePosixPath(path).name}:{line}"


def brief(error: BaseException) -> str:
    """One line, with the innermost place in the author's code."""
    frames = _frames(error)
    own = [frame for frame in frames if frame[0] in sources] or frames
    # The place comes first, since the host cuts a long reason short.
    return (f"{_place(*own[0][:2])}: " if own else "") + _headline(error)


def full(error: BaseException) -> str:
    """The message, then each frame with its source."""
    lines, frames = [_headline(error)], _frames(error)
    if len(frames) > MAX_FRAMES:
        frames = frames[: MAX_FRAMES // 2] + frames[-MAX_FRAMES // 2 :]
    for path, line, function in frames:
        source = "".join(sources.get(path, ("", []))[1][line - 1 : line]).strip()
        lines.append(f"at {_place(path, line)} in {function}: {source}".removesuffix(": "))
    if isinstance(error, ImportError) or str(error).startswith("unknown encoding"):
        lines.append(
            "a job has only the modules that were imported when it was built, so import"
            " this one at the top of job.py (an encoding as `import encodings.gbk`)"
        )
    return "\n".join(lines + getattr(error, "__notes__", []))
