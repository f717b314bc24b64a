"""The web page: an overview, search, each mail with its reasons, and corrections."""
