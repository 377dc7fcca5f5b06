"""What ndtc is timed against."""
