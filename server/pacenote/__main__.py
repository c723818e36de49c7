from pacenote.cli.main import app

app(prog_name="pacenote")
