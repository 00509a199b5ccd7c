"""Reads a JSON list of templates, and prints what Jinja2 renders for each, or null where it fails."""
import json
import sys

import jinja2

request = json.load(sys.stdin)
environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, optimized=False,
                                 lstrip_blocks=request["lstrip"])


def render(source):
    try:
        text = environment.from_string(source).render(json.loads(request["variables"]))
    except Exception:
        return None
    # Jinja2 prints an undefined item of a list, where Ansible fails.
    return None if "Undefined" in text else text


json.dump([render(source) for source in request["templates"]], sys.stdout)
