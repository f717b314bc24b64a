import pytest

from mailglean_models.analysis import analyze
from mailglean_models.mail import parse
from mailglean_models.result import CATEGORIES, Analysis
from mailglean_models.riser.terms import MAX_TERMS, UNKNOWN, read_terms
from mailglean_models.settings import Settings
from support import BILL, make_mail, needs_gpu

STEPS = ("category",)
SAMPLES = [
    (
        "bill",
        "Ihre Unterlagen für Februar",
        "Den Rechnungsbetrag von 61,20 € buchen wir am 14. März von Ihrem Konto ab.",
    ),
    (
        "hotel",
        "See you in Porto",
        "Your reservation is confirmed.\nCheck-in: 6 May\nCheck-out: 9 May\nDouble room, 3 nights",
    ),
    (
        "shipping",
        "Votre colis arrive",
        "Votre colis a été expédié et sera livré demain. Numéro de suivi : 6A12345678901",
    ),
    (
        "account",
        "認証コード",
        "ログイン用の認証コードは 482913 です。有効期限は10分です。心当たりがない場合は破棄してください。",
    ),
    (
        "promotion",
        "Hotels from $49",
        "Save up to 40% on hotels this weekend only. Book now, offer ends Sunday!",
    ),
    (
        "personal",
        "that hotel",
        "Hey Ann, which hotel did you stay at in Porto? We loved your photos. Hugs, Sam",
    ),
]
MAILS = [make_mail(subject, body, From="Ostra <hello@ostra.example>") for _, subject, body in SAMPLES]


def test_categories_in_several_languages():
    results = analyze(MAILS, steps=STEPS)
    assert [result.category for result in results] == [category for category, _, _ in SAMPLES]
    assert all(sum(result.scores[c] for c in CATEGORIES) == pytest.approx(1, abs=0.01) for result in results)


def test_a_batch_scores_as_its_mails_do_alone():
    for mail, together in zip(MAILS, analyze(MAILS, steps=STEPS), strict=True):
        assert analyze([mail], steps=STEPS)[0].scores == pytest.approx(together.scores, abs=2e-3)


@needs_gpu
def test_cuda_gives_the_same_labels():
    on_gpu, on_cpu = (analyze(MAILS, Settings(device=device), STEPS) for device in ("cuda", "cpu"))
    assert [result.labels for result in on_gpu] == [result.labels for result in on_cpu]


def test_a_mail_with_nothing_in_it_gets_no_label():
    [result] = analyze([b"To: ann@example.org\n\n"], steps=STEPS)
    assert result.category in CATEGORIES and result.labels == []


def test_a_forward_is_what_it_carries_and_a_reply_is_not():
    heading = "---------- Forwarded message ---------\nFrom: a@northlight.example\nSubject: February\n\n"
    quoted = "".join(f"> {line}\n" for line in BILL.splitlines())
    forward, reply = analyze(
        [
            make_mail("Fwd: February", f"FYI\n\n{heading}{BILL}", From="Sam <sam@example.org>"),
            make_mail(
                "Re: February",
                f"Thanks Jo, I'll ask my brother about it tonight.\n\n{quoted}",
                From="Sam <sam@example.org>",
            ),
        ],
        steps=STEPS,
    )
    assert (forward.category, reply.category) == ("bill", "personal")


def test_terms_open_with_the_subject_and_mask_private_spans():
    mail = parse(make_mail("Your order", "Order number: AB12345X. Call +44 20 7946 0958. " + "word " * 500))
    terms = read_terms(mail, Analysis(""))
    assert terms.words[:2] == ["your", "order"] and terms.xpaths[0] == ("subject",)
    assert len(terms.words) == MAX_TERMS
    assert UNKNOWN in terms.words and not {"ab", "x", "7946"} & set(terms.words)


def test_one_template_has_one_hash():
    def receipt(item):
        return make_mail(item, None, f"<table><tr><td><h1>Receipt</h1><p>{item}</p></td></tr></table>")

    tea, jam, other = analyze([receipt("Tea"), receipt("Jam"), make_mail()], steps=STEPS)
    assert tea.template == jam.template != other.template


def test_explain_names_words_and_tags_and_keeps_markup_as_text(mailglean, tmp_path):
    (tmp_path / "bill.eml").write_bytes(make_mail("<script>[red]February", None, f"<h1>{BILL}</h1>"))
    shown = mailglean.run("explain", tmp_path / "bill.eml", "--html", tmp_path / "why.html").stdout
    assert "<script>[red]February" in shown
    words = shown.partition("Words that mattered: ")[2].splitlines()[0].split(", ")
    assert {"invoice", "amount", "due", "pay"}.intersection(words)
    assert "Tags that mattered: h1" in shown
    page = (tmp_path / "why.html").read_text()
    assert "<script>" not in page and "--weight:1.00" in page
