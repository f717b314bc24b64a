"""Learning one owner's labels from their corrections. It reads stored results alone, and needs no torch."""
