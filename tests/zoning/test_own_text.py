"""What the author wrote, in the ways that people really reply. None of these mails is trained on."""

import pytest

NOTE = "Hi Nora,\n\nThe ladder is in the shed behind the bins.\n\nThanks,\nOwen"
QUOTE = "> Where did you leave the ladder?\n>\n> Nora"
EARLIER = "Hi Owen,\n\nWhere did you leave the ladder? I need it for the gutters.\n\nNora"
ATTRIBUTION = "On Wed, 4 Feb 2026 at 08:15, Nora Vance <nora@vance.example> wrote:"
OUTLOOK = (
    "From: Nora Vance <nora@vance.example>\nSent: Wednesday, February 4, 2026 8:15 AM\n"
    "To: Owen Pike <owen@pike.example>\nSubject: Ladder\n\n"
)


@pytest.mark.parametrize(
    "rest",
    [
        f"{ATTRIBUTION}\n{QUOTE}",
        f"On Wed, Feb 4, 2026 at 8:15 AM Nora Vance-Montgomery <\nnora@vance.example> wrote:\n\n{QUOTE}",
        f"On Wed, Feb 4, 2026 at 8:15 AM Nora Vance <nora.vance@gardens.example>\nwrote:\n\n{QUOTE}",
        f"On 04/02/2026 08:15, Nora Vance wrote:\n{QUOTE}",
        f"Sent from my iPhone\n\n> On 4 Feb 2026, at 08:15, Nora <nora@vance.example> wrote:\n>\n{QUOTE}",
        f"Nora wrote:\n{QUOTE}",
        f"{OUTLOOK}{EARLIER}",
        f"-----Original Message-----\n{OUTLOOK}{EARLIER}",
        f"Get Outlook for Android\n________________________________\n{OUTLOOK}{EARLIER}",
        f"From: Nora Vance\nSent: 04 February 2026 08:15\nTo: Owen Pike\nSubject: Ladder\n\n{EARLIER}",
        f"    On Wednesday, February 4, 2026 at 08:15 AM, Nora <nora@vance.example> wrote:\n\n{EARLIER}",
        "-- \nOwen Pike\nPike Roofing\n+44 113 496 0102",
        f"-- \nThe best time to plant a tree was twenty years ago.\n\n{ATTRIBUTION}\n{QUOTE}",
        "Owen Pike | Site Manager\nPike Roofing Ltd\nT: 0113 496 0102\nwww.pike.example\n\n"
        "This message is confidential and intended only for the named recipient. If it\n"
        "reached you in error, please tell the sender and delete it.",
        "_______________________________________________\nAllotments mailing list\n"
        "allotments@lists.example\nhttps://lists.example/mailman/listinfo/allotments",
    ],
)
def test_a_top_posted_reply_is_only_the_note(zoner, rest):
    assert zoner.zone_text(f"{NOTE}\n\n{rest}\n", "Re: Ladder").own_text == NOTE


@pytest.mark.parametrize(
    ("note", "rest"),
    [
        (
            "Hallo Nora,\n\ndie Leiter steht im Schuppen.\n\nViele Grüße\nOtto",
            "Von: Nora Falk <nora@falk.example>\nGesendet: Mittwoch, 4. Februar 2026 08:15\n"
            "An: Otto\nBetreff: Leiter\n\nHallo Otto,\n\nwo ist die Leiter?",
        ),
        (
            "Bonjour Nora,\n\nL'échelle est dans la remise.\n\nCordialement,\nYves",
            "Le mer. 4 févr. 2026 à 08:15, Nora Vial <nora@vial.example> a\nécrit :\n\n> Où est l'échelle ?",
        ),
        (
            "Нина, добрый день!\n\nЛестница стоит в сарае.\n\nС уважением,\nОлег",
            "ср, 4 февр. 2026 г. в 08:15, Нина Ветрова <nina@vetrova.example>:\n\n> Где лестница?",
        ),
        (
            "Лестница стоит в сарае.",
            "От: Нина Ветрова\nОтправлено: 4 февраля 2026 г. 8:15\n"
            "Кому: Олег\nТема: Лестница\n\nГде лестница?",
        ),
        (
            "梯子在仓库里。",
            '------------------ 原始邮件 ------------------\n发件人: "周敏"<min@zhou.example>;\n'
            '发送时间: 2026年2月4日(星期三) 上午8:15\n收件人: "赵强";\n主题: 梯子\n\n梯子放在哪里了？',
        ),
        ("梯子在仓库里。", "周敏 <min@zhou.example> 于2026年2月4日周三 08:15写道：\n\n> 梯子放在哪里了？"),
        (
            "中村様\n\nはしごは倉庫にあります。\n\nよろしくお願いいたします。",
            "2026年2月4日(水) 8:15 中村花子 <hanako@nakamura.example>:\n\n> はしごはどこですか。",
        ),
        (
            "사다리는 창고에 있습니다.",
            "2026년 2월 4일 (수) 오전 8:15, 최유나 <yuna@choi.example>님이 작성:\n\n> 사다리 어디 있어요?",
        ),
        # Hungarian is in none of the training mail.
        (
            "A létra a fészerben van.",
            "Kiss Nóra <nora@kiss.example> ezt írta (időpont: 2026. febr. 4., Sze, 8:15):\n\n> Hol a létra?",
        ),
    ],
)
def test_other_languages(zoner, note, rest):
    assert zoner.zone_text(f"{note}\n\n{rest}\n").own_text == note


def test_a_bottom_posted_reply(zoner):
    assert (
        zoner.zone_text(f"{ATTRIBUTION}\n{QUOTE}\n\nIn the shed.\n\nOwen\n").own_text
        == "In the shed.\n\nOwen"
    )


def test_inline_answers_keep_their_order_even_without_blank_lines(zoner):
    body = (
        f"{ATTRIBUTION}\n> Could you bring the long ladder round on Saturday morning, before the rain?\nyes\n"
        "> And the gloves?\n\nNo, those are Pat's.\n\n> What time?\n10:30\n"
    )
    assert zoner.zone_text(body).own_text == "yes\n\nNo, those are Pat's.\n\n10:30"


@pytest.mark.parametrize("rest", ["", f"\n{ATTRIBUTION}\n{QUOTE}", f"\n\n{QUOTE}", f"\n\n{OUTLOOK}{EARLIER}"])
@pytest.mark.parametrize(
    "note",
    [
        "On Friday, 6 March 2026 at 14:00 we are closed.",
        "On balance I prefer the blue one",
        "On 3 May the surveyor wrote:\nthe roof is sound.\nSo we can go ahead.",
        "From the top of the ladder you can see the sea.",
        "From Monday to Thursday I am away.\nTo reach me, ring the office.",
        "From: Leeds\nTo: York\nDate: 6 March 2026 09:12\n\nThat is the train I booked.",
        "Sent from my old address by mistake, so please use this one from now on.",
        "Please send it here:\n\nRuth Amory\n7 Quay Street\nWhitby YO21 1AB",
        "Her number is below.\n\n0113 496 0199",
        "Thanks!",
        "First point.\n\n----------\n\nSecond point, which matters more.",
        "See you then.\n\nOwen\n\nP.S. Bring the key for the gate.",
    ],
)
def test_the_authors_words_stay_whole(zoner, note, rest):
    assert zoner.zone_text(note + rest).own_text == note


def test_a_bug_trackers_comment_is_not_history(zoner):
    comment = "The gate still sticks after the last fix."
    body = f"--- Comment #4 from Nora Vance <nora@vance.example> 2026-02-04 08:15:02 UTC ---\n{comment}\n"
    assert comment in zoner.zone_text(body).own_text


def test_an_answer_under_an_unmarked_quote_is_not_lost(zoner):
    assert "In the shed." in zoner.zone_text(f"{ATTRIBUTION}\nWhere is it?\n\nIn the shed.\n").own_text


def test_code_at_a_prompt_is_not_a_quote(zoner):
    body = "This fails:\n\n>>> import json\n>>> json.loads('{')\nTraceback (most recent call last):\n\nWhy?"
    assert zoner.zone_text(body).own_text == body


def test_a_postscript_below_the_signature_stays(zoner):
    body = f"{NOTE}\n\n-- \nOwen Pike\nPike Roofing\n\nPS: the gate sticks, so lift it.\n"
    assert zoner.zone_text(body).own_text == f"{NOTE}\n\nPS: the gate sticks, so lift it."


def test_tagged_answers_inside_outlook_history(zoner):
    answered = "Where is the ladder?\n[OP] In the shed.\nIs it dry?\n[OP] Mostly.\n"
    body = f"My answers are below.\n\n{OUTLOOK}{answered}"
    assert zoner.zone_text(body, "RE: Ladder").own_text == (
        "My answers are below.\n\n[OP] In the shed.\n\n[OP] Mostly."
    )


def test_an_answer_below_outlook_history_is_not_lost(zoner):
    assert (
        "It is in the shed."
        in zoner.zone_text(f"{OUTLOOK}{EARLIER}\n\nIt is in the shed.", "RE: Ladder").own_text
    )


@pytest.mark.parametrize("note", ["", "See what Nora asks."])
@pytest.mark.parametrize(
    ("subject", "forward"),
    [
        ("", f"---------- Forwarded message ---------\n{OUTLOOK}{EARLIER}"),
        ("FW: Ladder", f"{OUTLOOK}{EARLIER}"),
        (
            "[garden] Fwd: Ladder",
            f"Begin forwarded message:\n\n> {(OUTLOOK + EARLIER).replace(chr(10), chr(10) + '> ')}",
        ),
        ("", "> " + f"Begin forwarded message:\n\n{OUTLOOK}{EARLIER}".replace("\n", "\n> ")),
    ],
)
def test_a_forward_is_split_into_note_and_forwarded_mail(zoner, note, subject, forward):
    zoning = zoner.zone_text(f"{note}\n\n{forward}\n", subject)
    assert (zoning.own_text, zoning.forwarded_text) == (note, EARLIER)


@pytest.mark.parametrize(
    "rest", [f"{OUTLOOK}{EARLIER}", f"{ATTRIBUTION}\n> ---------- Forwarded message ---------\n> Hi"]
)
def test_a_reply_forwards_nothing(zoner, rest):
    assert zoner.zone_text(f"{NOTE}\n\n{rest}", "Re: Fwd: Ladder").forwarded_text == ""
