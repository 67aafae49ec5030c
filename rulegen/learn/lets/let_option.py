"""One `--let`, read as a LET statement. This loads the parser, which most fits do not need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rulegen.load.source import Source
from rulegen.load.text.expressions import Parsed, checked_kind, errors_at, parse_lets
from rulegen.load.text.syntax import TextError, offsets_of, parse_statements
from rulegen.rules.derived import Derivations, Let
from rulegen.rules.expressions import names_in
from rulegen.rules.spelling import spell_name
from rulegen.support.errors import OptionError


class LetOption(NamedTuple):
    """`source` is its text as a LET statement, into which errors point."""

    name: str
    value: Parsed
    source: Source

    @classmethod
    def of(cls, name: str, text: str) -> "LetOption":
        if not name:
            raise OptionError('--let needs a name, as in "dti = debt / income".')
        source = Source.of("--let", f"LET {spell_name(name)} = {text}")
        with _errors_in(source):
            first, *others = parse_statements(source.text)
            if others:
                raise TextError("syntax", others[0], "Expected one expression, and nothing more.")
            ((_, value),) = parse_lets([first]).values()
            if not (isinstance(value, Parsed) and names_in(value.expression)):
                raise TextError("wrong-type", first, "This uses no column, so no rule can test it.")
        return cls(name, value, source)

    def added_to(self, known: Derivations) -> Let:
        """Define it among the known values, which checks its types."""
        let = known.lets[self.name] = Let(self.name, self.value.expression)
        with _errors_in(self.source):
            checked_kind(self.value, known)
            with errors_at(self.value.place):
                known.add(self.name)
        return let


@contextmanager
def _errors_in(source: Source) -> Iterator[None]:
    try:
        yield
    except TextError as error:
        start, end = offsets_of(error.place, source.text)
        raise source.problem(error.code, start, end, str(error)) from None
