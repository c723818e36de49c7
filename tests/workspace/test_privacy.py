import unicodedata

import pytest

from pacenote.workspace.secrets import MASK, mask

# Built from parts, so that secret scanners leave this file alone.
GITHUB = "ghp" + "_" + "a1B2" * 9
BODY = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
BLOCK = "-----BEGIN " + f"PRIVATE KEY-----\n{BODY}\nq8Zx==\n-----END PRIVATE KEY-----"


@pytest.mark.parametrize(
    "name",
    [".env", ".env.local", "deploy/.ENV", "prod.env", "tls/server.key", "id_ed25519", ".aws/config", ".npmrc",
     "app/credentials.json", "secrets.yaml"],
)  # fmt: skip
async def test_credential_files_are_never_sent(name, model, typist):
    answer = await typist.open(name, "A=‸").ask(invoked=True)
    assert not model.asked
    assert typist.board.status.state == "excluded"
    assert name in answer.explanation.reason


@pytest.mark.parametrize("name", ["environment.py", "keys.py", "secrets.py", "credentials/login.py", "monkey.js"])
async def test_code_about_credentials_is_completed(name, model, typist):
    await typist.open(name, "a = ‸").ask()
    assert len(model.asked) == 1


async def test_a_link_to_an_excluded_file_is_excluded(model, typist, project):
    (project / "notes.txt").symlink_to(project / ".env")
    await typist.open("notes.txt", "A=‸").ask()
    assert not model.asked


async def test_ignore_files_count_at_once_however_they_were_saved(model, typist, project):
    name = unicodedata.normalize("NFD", "src/Privé/a b.py")
    await typist.open(name, "a = ‸").ask()
    (project / "src").mkdir()
    (project / "src/.pacenoteignore").write_bytes("\ufeffprivé/\r\n# a comment\r\n".encode())
    assert ".pacenoteignore" in (await typist.ask(invoked=True)).explanation.reason
    assert len(model.asked) == 1


async def test_an_unreadable_ignore_file_stops_suggestions(model, typist, project):
    (project / ".pacenoteignore").write_bytes("private/\n".encode("utf-16"))
    await typist.open("private/a.py", "a = ‸").ask()
    assert not model.asked
    assert ".pacenoteignore is not UTF-8" in typist.board.status.message


async def test_only_the_user_can_lift_an_exclusion(model, typist, project, settings_file):
    settings_file.write_text(model.settings() + "[privacy]\nexclude = ['private/']\nallow = ['.env.example']")
    (project / ".pacenoteignore").write_text("!.env\n!private/\n")
    (project / ".pacenote.toml").write_text("[privacy]\nexclude = ['!.env', '!private/']\nallow = ['.env']")
    for name in (".env", "private/a.py", ".env.example"):
        await typist.open(name, "A=‸").ask()
    assert [".env.example" in asked.body["prompt"] for asked in model.asked] == [True]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("client = Client('{}')", GITHUB),
        ("key_id = {}", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("url = 'postgres://app:{}@db/shop'", "s3cret!"),
        ('DB_PASSWORD = "{}"', "correct-horse"),
        ('{{"apiKey": "{}"}}', "0f3a9c77d1e24b"),
        ("export SERVICE_TOKEN={}", "9f8e7d6c5b4a"),
        ("password: {}", "hunter2x"),
        ('const secret: string = "{}";', "k8Jq2mZp0w"),
        ("headers = {{'Authorization': 'Bearer {}'}}", "abc123def456ghi"),
        ("    {}", BODY),
    ],
)
def test_secrets_are_masked(text, secret):
    assert mask(text.format(secret)) == text.format(MASK)


@pytest.mark.parametrize(
    "code",
    [
        "password = request.form['password']",
        "token = next_token",
        "self.token = tokenizer.current",
        "api_key = os.environ['API_KEY']",
        "password: ${DB_PASSWORD}",
        "def login(password: SecretStr):",
        'token = "identifier"',
        'password = "Enter your password"',
        "commit = '9fceb02d0ae598e95dc970b74767f19372d61af8'",
        "task-scheduler-configuration-file",
        "url = 'http://localhost:8080/a@b'",
    ],
)
def test_ordinary_code_is_not_masked(code):
    assert mask(code) == code


@pytest.mark.parametrize("format_name", ["qwen", "chat", "suffix-field"])
async def test_no_part_of_a_secret_is_sent_wherever_the_cursor_is(format_name, model, settings_file, typist):
    settings_file.write_text(model.settings(format_name))
    text = f'token = "{GITHUB}"\nkey = """{BLOCK}"""\nprint(key)\n'
    for at in range(0, len(text), 7):
        await typist.open("a.py", text[:at] + "‸" + text[at:]).ask(invoked=True)
        sent = str(model.asked[-1].body)
        assert MASK in sent
        assert not any(part in sent for part in ("a1B2", "q8Zx", *(BODY[n : n + 6] for n in range(58)))), at


async def test_a_secret_typed_or_pasted_after_the_anchor_is_masked(model, typist):
    await typist.open("a.py", "a = 1\n‸\n").ask()
    await typist.type(f"connect('{GITHUB}', ").ask()
    assert model.prompt.endswith(f"connect('{MASK}', ")


@pytest.mark.parametrize(
    ("name", "content"), [(".pacenoteignore", "[z-a]"), (".pacenote.toml", "privacy.exclude = ['[z-a]']")]
)
async def test_a_pattern_with_an_impossible_range_names_its_file(name, content, model, typist):
    answer = await typist.write({name: content}).open("a.py", "x = ‸").ask()
    assert name in str(answer.error) and "range" in str(answer.error) and not model.asked
