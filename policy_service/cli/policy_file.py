"""Reading a policy file exactly as it is written, or not at all."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from policy_service.cli.errors import Misuse

if TYPE_CHECKING:
    import yaml

MAX_FILE_BYTES = 256 * 1024

_PLAIN_NUMBER = re.compile(r"-?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)")
_LONGEST_NUMBER = 100
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{40,}")
_FENCE = "remove the ``` lines around the policy"
# These are common mistakes that the parsers' own messages do not explain.
_JSON_MISTAKES = {
    "```": _FENCE,
    r"(?m)^[ \t]*(//|/\*|#)": "JSON has no comments; remove this one",
    r",\s*[]}]": "remove the comma after the last item",
}
_YAML_MISTAKES = {
    "```": _FENCE,
    "\t": "has a tab; use spaces",
    "\xa0": "has a no-break space; use a plain one",
}


def read_policy_file(path: Path) -> dict[str, Any]:
    """The file's fields. It is read as JSON if its name ends in .json, and otherwise as YAML."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise ValueError(f"is over {MAX_FILE_BYTES // 1024} KiB, the limit for a policy")
        fields = _read_json(content) if path.suffix.lower() == ".json" else _read_yaml(content)
    except OSError as error:
        raise Misuse(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise Misuse(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise Misuse(f"{path}: is nested too deeply to be a policy") from None
    except ValueError as error:
        raise Misuse(f"{path}: {error}") from None
    if not isinstance(fields, dict):
        raise Misuse(f"{path}: must hold fields, each as name: value")
    return fields


def _without_duplicates(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f"{name}: is given twice; keep one")
        fields[name] = value
    return fields


def _exact(number: str) -> int | Decimal:
    # No amount needs this many, and int and Decimal have limits of their own.
    if len(number) > _LONGEST_NUMBER or re.search(r"[eE][+-]?0*[1-9][0-9]{2}", number):
        raise ValueError(f"the number {number[:20]} has too many digits")
    return int(number) if number.lstrip("-").isdecimal() else Decimal(number)


def _read_json(content: bytes) -> object:
    try:
        return json.loads(
            content, parse_float=_exact, parse_int=_exact, object_pairs_hook=_without_duplicates
        )
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            return None
        _name_mistake(_JSON_MISTAKES, error.doc, error.lineno)
        raise ValueError(
            f"line {error.lineno}, column {error.colno}: is not valid JSON: {error.msg}"
        ) from None


def _read_yaml(content: bytes) -> object:
    import yaml

    try:
        for token in yaml.scan(content, yaml.SafeLoader):
            if isinstance(token, yaml.AliasToken | yaml.TagToken):
                line = _line(token.start_mark)
                raise ValueError(f"line {line}: put quotes around a value that starts with * or !")
        root = yaml.compose(content, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = _line(error.problem_mark)
        _name_mistake(_YAML_MISTAKES, getattr(error.problem_mark, "buffer", ""), line)
        if error.context == "while scanning an alias":
            mend = 'put quotes around a value that starts with *, as in "*.example.com"'
        else:
            mend = f"is not valid YAML: {', '.join(filter(None, (error.context, error.problem)))}"
        raise ValueError(f"line {line}: {mend}") from None
    except yaml.YAMLError:
        raise ValueError("is not plain UTF-8 text; save it as UTF-8") from None
    return None if root is None else _yaml_value(root, "the policy")


def _name_mistake(mistakes: dict[str, str], text: str, failed_line: int) -> None:
    """Raise for a known mistake on the line where the parser failed, or on the one before."""
    lines = text.split("\n")[max(0, failed_line - 2) : failed_line]
    near = "\n".join(lines)
    for pattern, mend in mistakes.items():
        if found := re.search(pattern, near):
            line = failed_line - near.count("\n", found.start())
            raise ValueError(f"line {line}: {mend}") from None


def _line(mark: Any) -> int:
    return int(mark.line) + 1


def _yaml_value(node: "yaml.Node", field: str) -> object:
    """The node's value, from its text: YAML would make 0.1 a float, 010 eight and `no` false."""
    kind, text = node.tag.rpartition(":")[2], node.value
    where = f"line {_line(node.start_mark)}: {field}"
    if kind == "map":
        if not all(isinstance(name.value, str) for name, _ in node.value):
            raise ValueError(f"{where}: has a field whose name is not text")
        return _without_duplicates(
            (name.value, _yaml_value(value, name.value)) for name, value in node.value
        )
    if kind == "seq":
        return [_yaml_value(item, field) for item in node.value]
    if kind == "null":
        if not text:  # A list whose items are all commented out must not allow everything.
            raise ValueError(f"{where}: has no value; give one, or remove the line")
        return None
    if _ADDRESS.fullmatch(text):
        return text
    if kind in ("int", "float") and _PLAIN_NUMBER.fullmatch(text):
        return _exact(text)
    if kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if kind in ("int", "float", "bool"):
        raise ValueError(
            f"{where}: {text} is ambiguous in YAML; write a number in plain digits with no "
            "leading zero, as in 1000.50, a switch as true or false, and text in quotes"
        )
    return text
