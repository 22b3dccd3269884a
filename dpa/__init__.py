"""Find motion, faces, people and vehicles in archives of fixed-camera video."""

__version__ = "1.0.0"
