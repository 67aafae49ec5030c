import pytest

from scripts.generate import ROOT, WRITERS, text_of


@pytest.mark.parametrize("path", WRITERS)
def test_a_generated_file_is_up_to_date(path):
    written = (ROOT / path).read_text(encoding="utf-8")
    assert written == text_of(path), "Run python -m scripts.generate."
