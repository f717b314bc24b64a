"""Mail from IMAP accounts."""
