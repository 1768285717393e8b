"""The two HTML pages: the report and the history.

The modules here gather a page's data, and `document.py` puts the data into one file, together with
the templates, styles and scripts of `../page/`. The scripts draw every view from that data.
"""
