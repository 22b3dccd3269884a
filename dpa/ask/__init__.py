"""The second step: plan which frames a detector sees, and keep all that it says."""
