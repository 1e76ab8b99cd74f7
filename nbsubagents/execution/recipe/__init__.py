"""Cuts a recipe from the code that an agent ran, and proves values by running it afresh."""

from nbsubagents.execution.recipe.history import CodeHistory
from nbsubagents.execution.recipe.outcome import Fresh, Live
from nbsubagents.execution.recipe.proving import MAX_EXPRESSIONS, prove, prove_again
from nbsubagents.execution.recipe.slicing import recipe_for

__all__ = ["MAX_EXPRESSIONS", "CodeHistory", "Fresh", "Live", "prove", "prove_again", "recipe_for"]
