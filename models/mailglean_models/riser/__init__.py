"""Categories, by RiSER: words, their XPaths and their annotations."""
