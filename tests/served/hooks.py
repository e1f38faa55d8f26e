"""Gives some of schemathesis's requests real objects, so that its other values reach a worker."""

import itertools
import json
import os
from typing import Any
from urllib.request import Request, urlopen

import schemathesis

SUBMISSIONS = itertools.count()


def _new_dataset() -> str:
    """An earlier one may have been deleted by now."""
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    with urlopen(Request(f"{os.environ['SERVER']}/v1/datasets", b"a b\na\n", headers)) as answer:
        return str(json.load(answer)["id"])


@schemathesis.hook
def before_call(_context: object, case: schemathesis.Case[Any], _kwargs: object) -> None:
    is_job = (case.method, case.path) == ("POST", "/v1/jobs")
    if is_job and isinstance(case.body, dict) and next(SUBMISSIONS) % 2 == 0:
        options = {"reading", "output", "engine", "limits", "stop_after"} & case.body.keys()
        real: dict[str, Any] = {"job": "wordcount", "inputs": [_new_dataset()]}
        case.body = {name: case.body[name] for name in sorted(options)} | real
