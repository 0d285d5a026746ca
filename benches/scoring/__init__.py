"""The parts of `scoreboard.py`. They need only the standard library."""
