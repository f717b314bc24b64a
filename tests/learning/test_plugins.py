import shutil
import tomllib
from pathlib import Path

from support import make_mail

EXAMPLE = Path(__file__).parents[2] / "plugins" / "example-analyzer"
FAULTY = """
def analyze(mail, result):
    result.labels.clear()
    raise ValueError(mail.subject)
"""


def install(folder, name, entries):
    """What pip leaves of a package, as far as entry points go."""
    (info := folder / f"{name}-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    lines = "".join(f"{key} = {value}\n" for key, value in entries.items())
    (info / "entry_points.txt").write_text(f"[mailglean.analyzers]\n{lines}")


def test_a_plugin_adds_its_findings_and_a_faulty_one_harms_nothing(mailglean, tmp_path):
    (site := tmp_path / "site").mkdir()
    (mail := tmp_path / "mail.eml").write_bytes(make_mail("Invoice for OPS-1234"))
    mailglean.run("import", mail)

    shutil.copy(EXAMPLE / "mailglean_tickets.py", site)
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    install(site, "mailglean_tickets", project["entry-points"]["mailglean.analyzers"])
    (site / "faulty.py").write_text(FAULTY)
    install(site, "faulty", {"faulty": "faulty:analyze", "absent": "absent:analyze"})
    mailglean.env["PYTHONPATH"] = str(site)

    assert "Analysed 1 mails again. Labels changed on 1." in mailglean.run("reanalyze").stdout
    [row] = mailglean.json("query", "label:ticket")
    assert row["labels"] == ["bill", "ticket"] and row["fields"]["ticket"] == "OPS-1234"
    assert (
        row["notice"]
        == "plugin absent does not load (ModuleNotFoundError); plugin faulty failed (ValueError)"
    )
    assert "Analysed 0 mails again" in mailglean.run("reanalyze").stdout
