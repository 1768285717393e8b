"""What is kept on disk: the run folder, the history, and the readers of JUnit and of journals."""
