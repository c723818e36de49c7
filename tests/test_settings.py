import pytest

from pacenote.config import trust
from pacenote.config.layers import Configuration
from pacenote.errors import SettingsError

LOCAL = '[models.local]\nprovider = "llamacpp"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[completion]\npromt_tokens = 1",
            "completion.promt_tokens is not a setting; did you mean completion.prompt_tokens?",
        ),
        ("[Completion]", "Completion is not a setting; did you mean completion?"),
        ("drafts = true", "drafts is not a setting; did you mean completion.drafts?"),
        ('[models.a]\nprovder = "ollama"', "models.a.provder is not a setting; did you mean models.a.provider?"),
        ('[models.a]\nprovider = "olama"', 'models.a.provider cannot be "olama"; did you mean "ollama"?'),
        ('[models.a]\nprovider = "ollama"', "models.a is wrong: the ollama provider needs the model's name"),
        ("[models.a]", "models.a.provider is wrong: Field required"),
        (LOCAL + 'url = "localhost:8012"', "models.local.url is wrong: should be an address"),
        (LOCAL + 'url = "http://localhost:port"', "models.local.url is wrong"),
        (LOCAL + 'api_key_env = "sk-private"', "models.local.api_key_env is wrong: should be the name"),
        (LOCAL + '[completion]\nmodel = "locl"', 'completion.model cannot be "locl"; did you mean "local"?'),
        ('[completion]\ndrafts = "yes"', "completion.drafts is wrong: should be a valid boolean"),
        ("completion = 1", "completion should be a table"),
        ("version = 2", "version should be 1"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_nearest_valid_one(text, message, settings_file):
    settings_file.write_text(text)
    with pytest.raises(SettingsError) as raised:
        Configuration().load(None)
    assert str(raised.value).startswith(f"{settings_file}: {message}")
    assert "private" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"[completion\n", "not valid TOML.*line 1"),
        (b"# \xe9", "not UTF-8"),
        (b"a = " + b"[" * 5000, "more than 50 deep"),
        (b"a." * 60 + b"a = 1", "more than 50 deep"),
        (b"a." * 200_000 + b"a = 1", "more than 50 deep"),
    ],
    ids=["syntax", "encoding", "lists", "tables", "a vast key"],
)
def test_a_file_that_cannot_be_parsed(content, words, settings_file):
    settings_file.write_bytes(content)
    with pytest.raises(SettingsError, match=words):
        Configuration().load(None)


def test_a_file_as_windows_saves_it(settings_file):
    settings_file.write_bytes('\ufeff# é\r\n[models.a]\r\nprovider = "LlamaCpp"\r\nformat = "Qwen"\r\n'.encode())
    model = Configuration().load(None).settings.models["a"]
    assert (model.provider, model.format) == ("llamacpp", "qwen")


def test_with_no_file_the_embedded_engine_serves():
    settings = Configuration().load(None).settings
    assert settings.model_named(settings.completion.model).provider == "embedded"


def test_each_layer_ranks_above_the_one_before(settings_file, project):
    settings_file.write_text("[completion]\nprompt_tokens = 200\nmax_tokens = 10\nmodel = 'tiny'")
    (file := project / ".pacenote.toml").write_text("[completion]\nprompt_tokens = 300\nmax_tokens = 20")
    trust.grant(file, file.read_bytes())
    configuration = Configuration()
    configuration.override("editor", {"completion": {"max_tokens": 30}}, trusted=True)
    completion = configuration.load(project).settings.completion
    assert (completion.model, completion.prompt_tokens, completion.max_tokens) == ("tiny", 300, 30)


def test_a_repository_counts_in_full_only_while_its_exact_content_is_trusted(settings_file, project):
    settings_file.write_text(LOCAL)
    text = "[completion]\nmodel = 'local'\ndrafts = false\n"
    text += "[models.local]\napi_key_command = 'x'\n[privacy]\nexclude = ['a']\n"
    (file := project / ".pacenote.toml").write_text(text)
    configuration = Configuration()
    loaded = configuration.load(project)
    assert loaded.settings.completion.model != "local" and not loaded.settings.models["local"].api_key_command
    assert (loaded.settings.completion.drafts, loaded.settings.privacy.exclude) == (False, ["a"])
    assert "completion.model, models.local.api_key_command" in loaded.notice and "pacenote trust" in loaded.notice
    trust.grant(file, file.read_bytes())
    assert configuration.load(project).settings.models["local"].api_key_command == "x"
    file.write_text(text + "# changed")
    assert not configuration.load(project).settings.models["local"].api_key_command


def test_a_misspelt_exclusion_in_an_untrusted_repository_is_an_error(project):
    (project / ".pacenote.toml").write_text("[privacy]\nexlude = ['private/']")
    with pytest.raises(SettingsError, match=r"\.pacenote\.toml: privacy\.exlude .* privacy\.exclude"):
        Configuration().load(project)
