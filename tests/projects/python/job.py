"""Many jobs in one component, since each component takes long to build."""

import modes

from mrhost import Param


class Chosen(modes.Stems):
    """Becomes the job that `mode` names."""

    mode = Param.choice("Which job", list(modes.ALL))

    def __init__(self) -> None:
        object.__setattr__(self, "__class__", modes.ALL[self.mode])
