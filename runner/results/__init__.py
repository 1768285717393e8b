"""Raw results: the records, the readers of JUnit and of journals, and the run folder."""
