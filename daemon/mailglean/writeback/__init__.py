"""Writing labels back to a mailbox, reading the owner's answers to them, and undoing it all."""
