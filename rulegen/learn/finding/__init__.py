"""Finding one class within a limit on the rows flagged, or on precision."""
