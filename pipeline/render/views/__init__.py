"""What is written for people and never read back: resolved text, a table of links, flow graphs and histories."""
