from html import escape

from hypothesis import given
from hypothesis import strategies as st

from mailglean_models.mail import Line, Segment, parse


def html_mail(html):
    return parse(b"Content-Type: text/html; charset=utf-8\n\n" + html.encode())


def texts(html):
    return [line.text for line in html_mail(html).lines]


def test_blocks_cells_and_breaks():
    html = (
        "<style>p{}</style><div>One<br>two</div><div><br></div><script>x</script>"
        "<table><tr><td>Total</td><td><b>$4</b>.20</td></tr></table></html>after"
    )
    assert texts(html) == ["One", "two", "", "Total\t$4.20", "after"]


def test_preformatted_text_keeps_its_lines():
    assert texts("<pre>if x:\n    y()\n\nz</pre>") == ["if x:", "    y()", "", "z"]


def test_client_containers_are_evidence_on_each_line():
    mail = html_mail(
        '<div>Yes.</div><div class="gmail_signature">Sam</div><div class="gmail_quote">'
        '<div class="gmail_attr">Ann wrote:</div>'
        "<blockquote>Lunch?<blockquote>Hi</blockquote></blockquote></div>"
    )
    assert [line for line in mail.lines if line.text] == [
        Line("Yes."),
        Line("Sam", 0, "signature"),
        Line("Ann wrote:", 0, "attribution"),
        Line("Lunch?", 1),
        Line("Hi", 2),
    ]


def test_segments_carry_their_xpaths():
    assert html_mail("<h1>Due <b>now</b></h1>").segments == [
        Segment("Due", ("html", "body", "h1")),
        Segment("now", ("html", "body", "h1", "b")),
    ]


def test_microdata_and_json_ld_have_one_shape():
    mail = html_mail(
        '<script type="application/ld+json">{"@context": "https://schema.org", "@type": "Order"}</script>'
        '<div itemscope itemtype="http://schema.org/Invoice">'
        '<meta itemprop="paymentDue" content="2026-03-14">'
        '<p itemprop="provider" itemscope itemtype="http://schema.org/Organization">'
        '<b itemprop="name">Acme</b>'
    )
    assert mail.schema_items[0]["@type"] == "Order"
    assert mail.schema_items[1] == {
        "@type": "Invoice",
        "paymentDue": "2026-03-14",
        "provider": {"@type": "Organization", "name": "Acme"},
    }


words = st.text("abcé<&漢", min_size=1, max_size=6).map(lambda word: (escape(word) + " ", [word]))
tags = st.sampled_from(["div", "p", "b", "span", "blockquote", "pre", "li", "h2", "font"])
trees = st.recursive(
    words,
    lambda inner: st.tuples(tags, st.lists(inner, max_size=4), st.booleans()).map(
        lambda node: (
            f"<{node[0]}>{''.join(html for html, _ in node[1])}" + f"</{node[0]}>" * node[2],
            [word for _, inside in node[1] for word in inside],
        )
    ),
)


@given(trees)
def test_every_word_comes_out_once_and_in_order(tree):
    html, expected = tree
    assert " ".join(texts(html)).split() == expected
