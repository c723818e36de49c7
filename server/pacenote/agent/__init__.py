"""One loop from model to tools to model, and the guards that hold whatever the model does."""
