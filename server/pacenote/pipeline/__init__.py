"""Steps for CI and the terminal: each gathers context, asks for JSON, checks it by plain rules, and then acts."""
