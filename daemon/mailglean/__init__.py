"""The mailglean daemon, its store and its command line."""
