"""What every other package stands on: errors, rows, compilation and threads."""
