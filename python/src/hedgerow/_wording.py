"""Rewords the program's messages for someone who passed arguments, not flags."""

import re
from collections.abc import Iterable, Mapping
from typing import is_typeddict

from hedgerow import options

_TYPES = {name: of for group in vars(options).values() if is_typeddict(group) for name, of in group.__annotations__.items()}
_POSITIONAL = ("model", "data", "out", "schema", "dataset", "result", "new_key")

_FLAG = r"(?<![\w-])--(?P<name>[a-z][a-z0-9-]*)(?:[ =](?P<value>all\b|\"\"|''|[A-Z]{1,9}\b)|=(?P<given>\w+))?"
_COMMAND = r"\bhedgerow (?P<command>run|predict|verify|inspect|schema|keygen|encrypt|score|decrypt|rekey|seal|assist)\b"
_QUOTED = r'"(?:[^"\\]|\\.)*"'


def reword(message: str, given: Iterable[str], pipes: Mapping[str, str]) -> str:
    """Names arguments in place of flags and of the paths of pipes. Other programs' flags and quoted cells stay."""
    known = {*_TYPES, *_POSITIONAL, *given}

    def argument(found: re.Match[str]) -> str:
        name, value = (found["name"] or "").replace("-", "_"), found["value"]
        if name not in known:
            return found[0]
        if found["given"]:
            return f"{name}={found['given'].title()}"
        if _TYPES.get(name) is bool:
            return f"{name}=True" + (f" {value}" if value else "")
        if not value:
            return f"`{name}`"
        return f"{name}=..." if value.isupper() else f'{name}="{value.strip(chr(34) + chr(39))}"'

    message = re.sub(r"see hedgerow (\w+).* --help", r"see help(hedgerow.\1)", message)
    message = re.sub(r"write hedgerow .*, or (see help)", r"\1", message).replace("unknown flag:", "unknown argument:")
    message = re.sub(f"{_QUOTED}|{_FLAG}", argument, message)
    message = re.sub(_COMMAND, r"hedgerow.\g<command>", message)
    return re.sub(r"/dev/fd/\d+", lambda path: pipes.get(path[0], path[0]), message)
