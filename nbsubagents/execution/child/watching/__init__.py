"""The parts of `watch`: where looks are noted, and one module for each way of looking."""
