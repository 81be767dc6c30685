"""YAML with line numbers. Scalars stay text for the schema to type: YAML's own typing misreads 1e-3, no and 010."""

import re
from typing import Any

import yaml

from prmlfig import limits
from prmlfig.errors import InputError, Key

QUOTES_HINT = "Text that holds any of : # { } [ ] , or \\ belongs in 'single quotes'"


def read_yaml(text: str, source: str, numbered: bool = True) -> tuple[Any, dict[Key, str]]:
    """The document, and the place of each key in it."""
    reader, text = _Reader(source, numbered), _with_plain_spacing(text)
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        opened = error.context_mark if error.context and "block" not in error.context else None
        hint = "Indent with spaces, not tabs" if "\\t" in str(error.problem) else QUOTES_HINT
        reason = f"not valid YAML: {' '.join(filter(None, [error.context, error.problem]))}. {hint}"
        raise InputError(reason, place=reader.place((opened or mark).line if mark else 0)) from None
    except yaml.reader.ReaderError as error:
        place = reader.place(text.count("\n", 0, error.position))
        raise InputError("not valid YAML: it holds a control character, so it may not be text", place=place) from None
    except RecursionError:
        raise InputError(f"nested more than {limits.CONFIG_DEPTH} deep, which is the limit", place=source) from None
    return None if root is None else reader.convert(root, (), 0), {**reader.places, (): source}


def _with_plain_spacing(text: str) -> str:
    """Web pages indent with no-break spaces, and a Japanese keyboard types full-width spaces and colons."""
    text = re.sub(r"(?m)^[ \u3000]+", lambda indent: indent[0].replace("\u3000", "  "), text.replace("\u00a0", " "))
    return re.sub(r"(?m)^( *(?:- )?[a-z_0-9]+)(?:：|:\u3000)\u3000*", r"\1: ", text)


class _Reader:
    def __init__(self, source: str, numbered: bool) -> None:
        self.source, self.numbered = source, numbered
        self.places: dict[Key, str] = {}
        self.count = 0

    def place(self, line: int) -> str:
        return f"{self.source}:{line + 1}" if self.numbered else self.source

    def convert(self, node: yaml.Node, key: Key, depth: int) -> Any:
        self.count += 1
        place = self.place(node.start_mark.line)
        if self.count > limits.CONFIG_VALUES:
            raise InputError(f"expands to more than {limits.CONFIG_VALUES:,} values, which is the limit", place=place)
        if depth > limits.CONFIG_DEPTH:
            raise InputError(f"nested more than {limits.CONFIG_DEPTH} deep, which is the limit", place=place)
        self.places.setdefault(key, place)
        if not node.tag.removeprefix("tag:yaml.org,2002:").isalpha():
            raise InputError(f"YAML tags such as {node.tag} are not allowed", key, place)
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in ("", "~", "null", "Null", "NULL") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*key, index), depth + 1) for index, item in enumerate(node.value)]

        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for name_node, value in sorted(node.value, key=lambda pair: pair[0].value == "<<"):
            place = self.place(name_node.start_mark.line)
            if not isinstance(name_node, yaml.ScalarNode):
                raise InputError(f"a key must be plain text. {QUOTES_HINT}", key, place)
            name = name_node.value.strip()
            if name == "<<":
                for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(parent, yaml.MappingNode):
                        raise InputError("only a mapping can be merged with <<", key, place)
                    merged = self.convert(parent, key, depth + 1) | merged
            elif name in own:
                raise InputError(f"given twice; the first is at {self.places[*key, name]}", (*key, name), place)
            else:
                self.places.setdefault((*key, name), place)
                own[name] = self.convert(value, (*key, name), depth + 1)
        return merged | own
