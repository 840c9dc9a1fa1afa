"""What a fit found, its scores, and their files."""
