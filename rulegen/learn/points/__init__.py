"""Learning a scorecard: rules whose points add up."""
