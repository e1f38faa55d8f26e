"""Write mrhost jobs in Python: subclass `Job` in `job.py`, and run `mrhost build`."""

from .job import Csv, Fold, InputFile, Job
from .params import Param

__all__ = ["Csv", "Fold", "InputFile", "Job", "Param"]
