"""After the same change has been made twice, finds the next place that wants it. No model is involved."""
