"""What learning a number needs beyond classes: the choice of its loss, and the notes on it."""
