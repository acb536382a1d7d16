"""A grid of settings and seeds over one cache: its file, its cells, and the tables made from them."""
