"""The first step: read a video once, and keep what every later question needs."""
