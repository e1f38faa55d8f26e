"""On an executor's path, this freezes one map task and one reduce task for a test to find.

Each is the first attempt at its task, and has been sent its input. Earlier tasks have finished by
then, so their output is lost with the executor, or already written.
"""

import contextlib
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

HELD = (["cluster-task", "map", "4"], ["cluster-task", "reduce", "2"])


def _enter(task: Any) -> Any:  # noqa: ANN401
    if task.args[1:] in HELD:
        close = task.stdin.close

        def freeze_and_close() -> None:
            # Only one attempt can make the link, which appears with its contents.
            with contextlib.suppress(FileExistsError):
                Path(os.environ["HELD_TASKS"], task.args[2]).symlink_to(str(task.pid))
                os.kill(task.pid, signal.SIGSTOP)
            close()

        task.stdin.close = freeze_and_close
    return task


subprocess.Popen.__enter__ = _enter  # type: ignore[method-assign]
