import pytest
from typer.main import get_command

from mailglean.cli import app
from stores import analysis


def commands(group=None, path=()):
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


def test_every_command_takes_config_before_and_after_its_name(cli):
    paths = [path for path, _ in commands()]
    assert {("run",), ("install", "files"), ("train", "lexicon"), ("models", "fetch")} < set(paths)
    for path in paths:
        for words in (["--config", "other.toml", *path], [*path, "--config", "other.toml"]):
            status, usage, _ = cli(*words, "--help")
            assert (status, "--config" in usage) == (0, True), words


@pytest.mark.parametrize(
    "line", ["{} stats", "stats {}", "{} models list", "models {}", "models {} list", "models list {}"]
)
def test_the_named_config_is_the_one_read(cli, line):
    assert "Cannot read other.toml" in cli(*line.format("--config other.toml").split())[2]


def test_no_command_that_takes_words_with_a_minus_has_a_one_letter_option():
    taking = [command for _, command in commands() if command.context_settings.get("ignore_unknown_options")]
    names = {name for command in taking for parameter in command.params for name in parameter.opts}
    assert "--yes" in names and not [name for name in names if len(name) == 2]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('[web]\nlisten = "localhost"', 'web.listen: write it as "127.0.0.1:8925"\n'),
        ("[metrics]\nlisten = 99999", 'metrics.listen: write it as "127.0.0.1:9925"\n'),
        ('[milter]\nlisten = "localhost"', '"127.0.0.1:8891" or "unix:'),
        ('state_dir = "~.mailglean"', 'state_dir: no user has the name after "~"'),
        ('[[rule]]\nquery = "a"\ncommand = "say \'hi"', "command: No closing quotation"),
        ('[[rule]]\nquery = "a"\ncommand = " "', "command: Value should have at least 1 item"),
    ],
)
def test_a_slip_in_the_config_gets_a_hint_that_fits(mailglean, cli, text, hint):
    mailglean.configure(text)
    assert hint in cli("stats")[2]


def test_a_wrong_path_on_the_command_line_is_explained(sqlite_store, cli, tmp_path):
    id_ = sqlite_store.add(analysis())
    assert "Cannot write" in cli("explain", id_, "--html", tmp_path / "missing" / "why.html")[2]
    assert "Cannot read ~.config" in cli("stats", "--config", "~.config/mailglean.toml")[2]


def test_the_page_of_an_explanation_holds_no_control_that_reorders_text(sqlite_store, cli, tmp_path):
    cli("explain", sqlite_store.add(analysis("Pay \u202eexe.fdp")), "--html", tmp_path / "why.html")
    assert "Pay \ufffdexe.fdp" in (tmp_path / "why.html").read_text()


def test_with_no_store_yet_the_count_is_zero(cli):
    assert cli("query", "--count")[:2] == (0, "0\n")


def test_an_unknown_option_of_label_is_not_taken_for_a_query(sqlite_store, cli):
    id_ = sqlite_store.add(analysis(own="Please add me to the list"))
    assert "no option --add" in cli("label", "--add", "taxes", id_)[2]
    assert sqlite_store.subjects("has:label") == []
