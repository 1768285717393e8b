"""What is kept on disk: the run folder, and the readers of JUnit and of journals."""
