import pytest

import rulegen
from rulegen.export import templating
from rulegen.load.text import syntax


@pytest.mark.parametrize("damage", [b"", b"not what was saved" * 9])
def test_the_parser_and_the_templates_survive_a_damaged_cache(monkeypatch, tmp_path, damage):
    def round_trip():
        syntax._parser.cache_clear()
        templating._environment.cache_clear()
        return str(rulegen.parse('IF x > 5 THEN "a" ELSE "b"'))

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    built, saved = round_trip(), sorted(tmp_path.rglob("*.cache"))
    assert {path.name.partition("-")[0] for path in saved} == {"grammar", "template"}
    assert round_trip() == built
    for path in saved:
        path.write_bytes(damage)
    assert round_trip() == built
    assert all(path.read_bytes() != damage for path in saved)
