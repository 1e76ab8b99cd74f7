"""Rules that notice a true number in a sentence that says something else."""
