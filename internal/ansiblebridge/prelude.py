"""The start of each of goplay's Python programs on the controller: how values travel to and from goplay; see wire.go."""
import sys

if sys.path[0] == "":
    del sys.path[0]  # a project's own files must not stand in for libraries

import base64
import datetime
import gc
import math
import os
import re
from collections.abc import Iterable, Mapping

gc.set_threshold(100000)  # importing Ansible and parsing modules make many objects, and little garbage

import jinja2
from ansible import release
from ansible.errors import AnsibleUndefinedVariable

VERSION = tuple(int(part) for part in release.__version__.split(".")[:2])
OMIT = "__omit_place_holder__" + os.urandom(20).hex()


def as_data(text):
    """Before 2.19, Ansible renders any text that is not marked."""
    if VERSION < (2, 19) and re.search(r"\{[{%#]", text):
        from ansible.utils.unsafe_proxy import wrap_var
        return wrap_var(text)
    return text


FROM_TAG = {
    "tuple": tuple,
    "dict": lambda items: dict(zip(items[::2], items[1::2])),
    "text": lambda text: as_data(base64.b64decode(text).decode("utf-8", "surrogateescape")),
    "bytes": base64.b64decode,
    "float": float,
    "date": datetime.date.fromisoformat,
    "datetime": datetime.datetime.fromisoformat,
    "microseconds": lambda count: datetime.timedelta(microseconds=count),
    "omit": lambda _: OMIT,
}


def untagged(value):
    if isinstance(value, list):
        return [untagged(item) for item in value]
    if isinstance(value, dict):
        (tag, content), = value.items()
        return FROM_TAG[tag](untagged(content))
    return as_data(value) if isinstance(value, str) else value


def tagged(value):
    if isinstance(value, jinja2.Undefined):
        raise AnsibleUndefinedVariable("the result is undefined")
    if isinstance(value, str):
        if re.search("[\udc80-\udcff]", value):
            return {"text": base64.b64encode(value.encode("utf-8", "surrogateescape")).decode()}
        return {"omit": None} if value == OMIT else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, (bytes, bytearray)):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, datetime.date):
        return {"datetime" if isinstance(value, datetime.datetime) else "date": value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"microseconds": value // datetime.timedelta(microseconds=1)}
    if isinstance(value, Mapping):
        return {"dict": [tagged(part) for pair in value.items() for part in pair]}
    if isinstance(value, tuple):
        return {"tuple": [tagged(item) for item in value]}
    if isinstance(value, (set, frozenset)):
        return [tagged(item) for item in sorted(value, key=repr)]
    if isinstance(value, Iterable):
        return [tagged(item) for item in value]
    return str(value)
