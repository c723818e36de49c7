"""All that speaks to GitHub."""
