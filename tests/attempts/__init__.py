"""For each lab: WRONG attempts, each with words that its feedback must hold, and other RIGHT ones."""
