"""Reading what earlier releases stored. All other code knows only today's formats.

Releases 0.1 to 0.3 all wrote version 1 of the run folder, the history and the counts.
"""
