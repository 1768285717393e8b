"""One supervised process, from its command line to the record of how it ended."""
