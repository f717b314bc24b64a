"""The label on whole mails. None of these sentences is in the training files."""

import pytest

TALK = "Hi all,\n\nNadia presents her thesis on Thursday at 12:00 in room 14.\n\n{}\n\nMira\n"
OFFER = "Pizza will be provided for everyone who attends."


@pytest.mark.parametrize(
    "sentence",
    [
        "Bagels from 8:30 in the foyer.",
        "We will have dumplings and tea.",
        "No need to bring anything, sandwiches are on us.",
        "Bring your own mug, and we will provide the muffins.",
        "There will be cookies and lemonade.",
        "𝗙𝗿𝗲𝗲 𝗽𝗶𝘇𝘇𝗮 afterwards!",
    ],
)
def test_an_offer_gets_the_label_and_is_the_deciding_sentence(read, sentence):
    result = read(TALK.format(sentence))
    assert "food" in result.labels
    assert result.food_sentence == sentence


@pytest.mark.parametrize(
    "sentence",
    [
        "There will be no food.",
        "Remember to bring your own lunch.",
        "We go on to dinner at own cost.",
        "Sandwiches will be on sale for $4.",
        "Dinner will be served afterwards. Tickets are $50 per person.",
        "Our food drive ends that day, so bring canned goods.",
        "She will show how session cookies get stolen.",
        "It should give us some food for thought.",
        "Thanks to everyone who came for tacos last week.",
        "We are still looking for a sponsor for the snacks.",
        "Does anyone know if lunch will be provided?",
        "Coffee will be provided, but not lunch.",
        "Shall we grab a burger afterwards?",
    ],
)
def test_a_mention_that_offers_nothing_gets_no_label(read, sentence):
    result = read(TALK.format(sentence))
    assert "food" not in result.labels
    assert (result.food_sentence, result.scores["food"] < 0.5) == ("", True)


@pytest.mark.parametrize(
    ("invitation", "offer", "denial"),
    [
        (
            "Der Vortrag beginnt am Montag um 17 Uhr.",
            "Für Verpflegung ist gesorgt!",
            "Es gibt leider kein Essen.",
        ),
        ("La réunion aura lieu lundi à 17h.", "Un buffet vous sera offert.", "Le dîner n'est pas prévu."),
        ("La charla será el lunes a las 17:00.", "Habrá bocadillos gratis.", "No habrá almuerzo."),
        ("A palestra será na segunda às 17h.", "Teremos salgados para todos.", "Não haverá lanche."),
        ("Il seminario si terrà lunedì alle 17.", "Seguirà un buffet offerto.", "La cena non è inclusa."),
        ("De lezing is maandag om 17.00 uur.", "Wij zorgen voor broodjes.", "Neem zelf je lunch mee."),
        ("Spotkanie odbędzie się w poniedziałek.", "Zapewniamy przekąski.", "Nie będzie poczęstunku."),
        ("Семинар пройдёт в понедельник в 17:00.", "Всех угостим пиццей.", "Еды не будет."),
        ("月曜17時から勉強会を開催します。", "お寿司をご用意しています。", "夕食は各自でお願いします。"),
        ("讲座将于周一下午五点举行。", "现场提供免费晚餐。", "晚餐请自理。"),
    ],
)
def test_other_languages(read, invitation, offer, denial):
    assert "food" in read(f"{invitation}\n\n{offer}\n", "Info").labels
    assert "food" not in read(f"{invitation}\n\n{denial}\n", "Info").labels


def test_a_denial_in_a_language_without_a_word_list_is_not_an_offer(read):
    body = "Neste møte blir torsdag klokken 17:00 i kantinen.\n\n17:00 Det blir dessverre ikke pizza.\n"
    assert "food" not in read(body, "Medlemsmøte").labels


def test_another_meal_being_denied_leaves_the_offer(read):
    assert "food" in read(TALK.format("We will provide croissants. Dinner is not included.")).labels


def test_an_offer_in_the_subject_counts_unless_the_mail_is_a_reply(read):
    body = "It starts on Thursday at noon in room 14.\n"
    assert "food" in read(body, "Free pizza at the seminar").labels
    assert "food" not in read(body, "[staff] Re: Free pizza at the seminar").labels


def test_history_and_footers_do_not_count_but_a_forward_does(read):
    announcement = TALK.format(OFFER)
    quoted = "".join(f"> {line}\n" for line in announcement.splitlines())
    reply = f"Sorry, I am away that day.\n\nOn Mon, 2 Mar 2026, Jo Park <jo@example.org> wrote:\n{quoted}"
    footer = f"The report is attached.\n\nMira\n\n-- \nMira Holt, Chess Club\n{OFFER}\n"
    forward = (
        "FYI\n\n---------- Forwarded message ---------\nFrom: Jo Park <jo@example.org>\n"
        f"Date: Mon, 2 Mar 2026\nSubject: Talk\nTo: <mira@example.org>\n\n{announcement}"
    )
    assert "food" not in read(reply, "Free pizza on Thursday").labels
    assert "food" not in read(footer).labels
    assert read(forward, "Fwd: Talk").food_sentence == OFFER


def test_wrapped_and_html_text_read_like_plain_text(read):
    wrapped = (
        "As the room is booked for a class straight afterwards there will be no\nPizza provided this time."
    )
    assert "food" not in read(TALK.format(wrapped)).labels
    html = "<p>Talk on Thursday at 12:00.</p><p><b>Lunch</b>&nbsp;will be <i>provided</i>.</p>"
    assert read(None, html=html).food_sentence == "Lunch will be provided."


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        (
            "Your reservation at the Alder Inn is confirmed",
            "Check-in: 4 June\nCheck-out: 6 June\nDouble room\n\nFree breakfast is served daily.",
        ),
        (
            "2 for 1 this weekend only",
            "Get a free pizza with every order. Use code SLICE20 and save 20%. Order now!",
        ),
    ],
)
def test_bookings_and_adverts_get_no_label(read, subject, body):
    assert "food" not in read(body, subject, From="noreply@alder.example").labels


def test_an_offer_is_found_at_the_end_of_a_long_run_on_text(read):
    result = read(
        "the agenda for the meeting goes on and on " * 400 + "and free pizza will be served at noon"
    )
    assert "food" in result.labels
    assert "free pizza" in result.food_sentence
    assert len(result.food_sentence) <= 600
