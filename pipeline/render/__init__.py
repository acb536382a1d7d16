"""What users look at: the terminal and HTML."""
