"""The steps that several commands share, each of which acts on one of their options."""
