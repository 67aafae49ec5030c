"""Finding a class by the name that a user or another file gives it."""

from collections.abc import Sequence

from rulegen.rules.columns import Label
from rulegen.support.errors import OptionError, suggest


def classes_by_name(classes: Sequence[Label]) -> dict[str, Label]:
    by_name = {str(label): label for label in classes}
    if isinstance(classes[0], bool):
        cases = str.lower, str.upper
        by_name |= {case(name): label for name, label in by_name.items() for case in cases}
    return by_name


def class_named(name: object, classes: Sequence[Label], option: str) -> Label:
    by_name = classes_by_name(classes)
    if str(name) not in by_name:
        if name in classes:
            return classes[classes.index(name)]
        hint = suggest(str(name), map(str, classes))
        raise OptionError(f"{option} names no class {str(name)!r}.{hint}")
    return by_name[str(name)]
