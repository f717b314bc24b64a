"""HTML and format=flowed mail, from its bytes to the author's text."""

from email.message import EmailMessage

import pytest

from mailglean_models.mail import parse

ANSWER = "The ladder is in the shed."
QUESTION = "Where did you leave the ladder?"
WROTE = "On Wed, 4 Feb 2026 at 08:15, Nora Vance &lt;nora@vance.example&gt; wrote:"
HEADERS = (
    "<b>From:</b> Nora Vance &lt;nora@vance.example&gt;<br><b>Sent:</b> 04 February 2026 08:15<br>"
    "<b>To:</b> Owen Pike<br><b>Subject:</b> Ladder"
)


def zone(zoner, html, subject="Re: Ladder"):
    message = EmailMessage()
    message["Subject"] = subject
    message.set_content(html, subtype="html")
    return zoner.zone([parse(message.as_bytes())])[0]


@pytest.mark.parametrize(
    "html",
    [
        f'<div>{ANSWER}</div><br><span class="gmail_signature_prefix">-- </span><br>'
        '<div class="gmail_signature">Owen Pike<br>Roofs mended, gutters cleared</div>'
        f'<div class="gmail_quote"><div class="gmail_attr">{WROTE}<br></div>'
        f"<blockquote>{QUESTION}</blockquote></div>",
        f'<div>{ANSWER}</div><div id="Signature">Owen Pike<br>Pike Roofing</div><hr>'
        f'<div id="divRplyFwdMsg">{HEADERS}</div><div>{QUESTION}</div>',
        f'<p class="MsoNormal">{ANSWER}</p><p class="MsoNormal">&nbsp;</p>'
        f'<div style="border-top:solid #E1E1E1 1.0pt">'
        f'<p class="MsoNormal">{HEADERS}</p></div><p>{QUESTION}</p>',
        f'{ANSWER}<br><br><div>Sent from my iPhone</div><blockquote type="cite">{WROTE}</blockquote>'
        f'<blockquote type="cite">{QUESTION}</blockquote>',
        f'<div class="moz-cite-prefix">{WROTE}</div><blockquote type="cite">{QUESTION}</blockquote>'
        f'<p>{ANSWER}</p><pre class="moz-signature">-- \nOwen Pike</pre>',
        f'<div class="moz-cite-prefix">{ANSWER}<br><br>{WROTE}</div>'
        f'<blockquote type="cite">{QUESTION}</blockquote>',
        f'<div>{ANSWER}</div><div class="ydp3f2a91c0yahoo_quoted">'
        f"<div>{WROTE}</div><div>{QUESTION}</div></div>",
        f'<div class="gmail_signature">{ANSWER}</div><blockquote type="cite">{QUESTION}</blockquote>',
        f'<blockquote style="margin:0 0 0 40px;border:none;padding:0px">{ANSWER}</blockquote>'
        f'<div class="gmail_attr">{WROTE}</div><blockquote class="gmail_quote">{QUESTION}</blockquote>',
    ],
    ids=["gmail", "owa", "outlook", "apple", "thunderbird", "in-prefix", "yahoo", "in-signature", "indent"],
)
def test_a_reply_from_each_client(zoner, html):
    assert zone(zoner, html).own_text == ANSWER


def test_a_pull_quote_in_a_newsletter_is_content(zoner):
    html = "<h1>This month</h1><blockquote>Compost is never finished.</blockquote><p>So says Pat.</p>"
    assert "Compost is never finished." in zone(zoner, html, "Allotment news").own_text


@pytest.mark.parametrize(
    "row", ["<tr><td>{}</td><td>{}</td></tr>", "<tr><td>{}</td></tr><tr><td>{}</td></tr>"]
)
def test_a_booking_keeps_its_table(zoner, row):
    facts = [
        *(("Guest", "Owen Pike"), ("From:", "Hull"), ("To:", "Rotterdam"), ("Date:", "6 March 2026 20:30")),
        *(("Booking", "QX-48213"), ("Total", "£212.40"), ("Terminal", "King George Dock, Hull HU9 5PR")),
    ]
    table = "".join(row.format(*fact) for fact in facts)
    own = zone(zoner, f"<h2>Your crossing</h2><table>{table}</table>", "Your booking").own_text
    assert [cell for fact in facts for cell in fact if cell not in own] == []


def test_a_flowed_reply(zoner):
    raw = (
        b"Subject: Re: Ladder\nContent-Type: text/plain; format=flowed\n\n"
        b"On 04/02/2026 08:15, Nora Vance \nwrote:\n> Where did you \n> leave it?\n\n"
        b" From what I recall it is \nin the shed.\n\n-- \nOwen Pike\n"
    )
    assert zoner.zone([parse(raw)])[0].own_text == "From what I recall it is in the shed."
