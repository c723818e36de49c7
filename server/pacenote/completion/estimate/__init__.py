"""The chance that each start of a suggestion is right, from the model's probabilities and the drafts' together.

For each token of the line, a small network weighs the model's next token against the drafts' likeliest ones.
"""
