"""Learning from each owner's corrections."""
