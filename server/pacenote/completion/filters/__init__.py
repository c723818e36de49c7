"""From what a model said to what is shown. Each filter has a file, and `pipeline.py` lists them in order.

A filter is a pure function of a suggestion and its context. It runs again as the stream grows: while the suggestion
is not final it may hold doubtful text back, and by making it final it stops the model.
"""
