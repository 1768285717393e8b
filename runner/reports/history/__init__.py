"""What `history show` prints, and the words that its page shares with the terminal."""
