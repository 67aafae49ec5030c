import rulegen
from rulegen.workbench import edits, reading


def test_a_moved_threshold_reads_back_only_its_own_rule(monkeypatch):
    old = rulegen.parse('IF x > 1 THEN "a" IF y > 2 THEN "b" ELSE "c"')
    texts = []
    monkeypatch.setattr(reading, "parse_unseen", lambda t: texts.append(t) or edits.parse_unseen(t))
    new = reading.read_back(edits.with_threshold(old, 1, 0, "low", 5), old)
    assert new.predict({"x": [3, 6], "y": [0, 0]}).tolist() == ["c", "a"]
    assert ["x > 5" in text and "y > 2" not in text for text in texts] == [True]
