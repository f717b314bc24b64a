"""The tables. docs/schema.md describes them for users; times are UTC."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Computed,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    column,
    false,
    true,
)

from mailglean_models.statement import Statement

metadata = MetaData()
KEYS_A_SECOND = 2**25  # of `messages.sort_key`; the year 9000 still fits in 63 bits


class UtcTime(TypeDecorator[datetime]):
    """A time that is stored as UTC and comes back with its zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class StatementJson(TypeDecorator[Statement]):
    """A `Statement` that is stored as JSON."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def process_bind_param(self, value: Statement | None, dialect: Dialect) -> dict[str, Any] | None:
        return value.to_json() if value else None

    def process_result_value(self, value: dict[str, Any] | None, dialect: Dialect) -> Statement | None:
        return None if value is None else Statement.from_json(value)


def now() -> datetime:
    return datetime.now(UTC)


def _message(**options: Any) -> Column[int]:
    return Column(
        "message", Integer, ForeignKey("messages.id", ondelete="CASCADE"), nullable=False, **options
    )


def _index_where(name: str, indexed: str, condition: ColumnElement[bool]) -> Index:
    return Index(name, indexed, sqlite_where=condition, postgresql_where=condition)


messages = Table(
    "messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("fingerprint", Text, nullable=False, unique=True),
    Column("message_id", Text),
    Column("subject", Text, nullable=False),
    Column("sender_name", Text, nullable=False),
    Column("sender", Text, nullable=False),
    Column("recipients", Text, nullable=False),
    Column("date", UtcTime),
    Column("language", Text),
    Column("category", Text),
    Column("notice", Text),
    Column("error", Text),
    Column("stored_at", UtcTime, nullable=False),
    Column("unix_time", BigInteger, nullable=False),  # of `date`, or else of `stored_at`
    # Unique, and in the order of time. As the search index's key, it makes "newest first" cost nothing.
    Column(
        "sort_key",
        BigInteger,
        Computed(f"unix_time * {KEYS_A_SECOND} + (id & {KEYS_A_SECOND - 1})", persisted=True),
    ),
    Index("messages_in_order", "sort_key", unique=True),
    Index("messages_by_language", "language"),
    _index_where("messages_failed", "id", column("error").is_not(None)),
    Index("messages_by_message_id", "message_id", postgresql_using="hash"),  # a B-tree limits its length
    sqlite_autoincrement=True,  # an erased mail's id never comes to mean another
)

# Mail erased by `mailglean forget`, for one owner or, where `owner` is "", for all.
forgotten = Table(
    "forgotten",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("is_scrubbed", Boolean, nullable=False),  # out of the files too
    sqlite_with_rowid=False,
)

# Mail whose body text was erased, some time after it left the watched folders.
erased_texts = Table(
    "erased_texts",
    metadata,
    _message(primary_key=True),
    Column("erased_at", UtcTime, nullable=False),
    Column("is_scrubbed", Boolean, nullable=False, server_default=false()),  # out of the files too
)

# What the models made of a mail, whoever owns it. Apart from `messages`, which searches scan.
analyses = Table(
    "analyses",
    metadata,
    _message(primary_key=True),
    Column("labels", JSON, nullable=False),
    Column("scores", JSON, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("template", Text, nullable=False),
    Column("key_words", JSON, nullable=False),
    Column("food_sentence", Text, nullable=False),
    Column("own_text", Text, nullable=False),
    Column("forwarded_text", Text, nullable=False),
    Column("certainty", Float),  # of the category or the food verdict, whichever is lower
    Column("requests", JSON, nullable=False, server_default="[]"),
    Column("statement", StatementJson),
    Index("analyses_by_certainty", "certainty", "message"),
    Index("analyses_by_template", "template", "certainty"),
)

locations = Table(
    "locations",
    metadata,
    Column("id", Integer, primary_key=True),
    _message(),
    Column("owner", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("uidvalidity", BigInteger, nullable=False),
    Column("uid", BigInteger, nullable=False),
    Column("seen_at", UtcTime, nullable=False),
    Column("gone_at", UtcTime),
    Index("locations_of_message", "message", "owner"),
    _index_where("locations_gone", "gone_at", column("gone_at").is_not(None)),
    Index("locations_by_place", "owner", "via", "folder", "uidvalidity", "uid", "message", unique=True),
)

labels = Table(
    "labels",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("score", Float),
    Column("origin", Text, nullable=False),
    Column("model_version", Text),
    Index("labels_by_name", "label", "message"),
    sqlite_with_rowid=False,
)

corrections = Table(
    "corrections",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("present", Boolean, nullable=False),
    Column("via", Text, nullable=False),
    Column("made_at", UtcTime, nullable=False),
    Column("teaches", Boolean, nullable=False, server_default=true()),  # or else it is about this mail alone
    # The owner chose `bill` and later only took it off, as after paying. The choice still teaches.
    Column("was_chosen", Boolean, nullable=False, server_default=false()),
)

# What was learned from one owner's corrections: a model for each of their own labels, and under the label
# "" the one that adjusts the category.
habits = Table(
    "habits",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("weights", LargeBinary),  # safetensors; empty until a model proves itself
    Column("trained_at", UtcTime),
    Column("revised_at", UtcTime, nullable=False),  # of the latest correction that was considered
)

# An owner's own label that learning proposes for a mail. It is not written to the mailbox.
suggested_labels = Table(
    "suggested_labels",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("label", Text, primary_key=True),
)

# The owner's own labels that learning may apply, where it would otherwise only suggest them.
automatic_labels = Table(
    "automatic_labels",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("label", Text, primary_key=True),
)

# The answers given in Review, each with its mails' labels as they were before, so that it can be undone.
review_answers = Table(
    "review_answers",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("made_at", UtcTime, primary_key=True),  # equal for the mails of one answer
    Column("before", JSON, nullable=False),
)

# Mail that is spam, junk or forged, unless its owner has overruled that.
suspects = Table(
    "suspects",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("is_trusted", Boolean, nullable=False),
)

# Work that a migration leaves to the application, because it needs the models.
upgrade_tasks = Table("upgrade_tasks", metadata, Column("name", Text, primary_key=True))

rule_matches = Table(
    "rule_matches",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("rule", Text, primary_key=True),
    Column("matched_at", UtcTime, nullable=False),
    Column("command", Text, index=True),  # "waiting", "started", "done", or what went wrong
)

# One row for each run of lines with the same zone and part; blank lines join the run before them.
zones = Table(
    "zones",
    metadata,
    _message(primary_key=True),
    Column("first_line", Integer, primary_key=True),
    Column("zone", Text),
    Column("part", Text),
    Column("text", Text, nullable=False),
)

fields = Table(
    "fields",
    metadata,
    _message(primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Index("fields_by_value", "name", "value"),
    sqlite_with_rowid=False,
)

# What an owner has put in the place of a mail's field, derived from `record_edits`. NULL clears the field.
field_edits = Table(
    "field_edits",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text),
    sqlite_with_rowid=False,
)

# A mail's attached files, in order. `text` is erased with the body.
attachments = Table(
    "attachments",
    metadata,
    _message(primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("format", Text),
    Column("digest", Text, nullable=False),
    Column("kind", Text),
    Column("is_structured", Boolean, nullable=False),
    Column("fields", JSON, nullable=False),
    Column("payment", Text),
    Column("iban", Text),
    Column("notice", Text),
    Column("text", Text, nullable=False),
)

# Delivered mail whose attachments were too slow to read at once. It is kept whole, only until they are read.
waiting_mail = Table(
    "waiting_mail", metadata, _message(primary_key=True), Column("content", LargeBinary, nullable=False)
)

# A row with no suggestion yet is waiting for one.
subjects = Table(
    "subjects",
    metadata,
    _message(primary_key=True),
    Column("suggestion", Text),
    Column("model_version", Text, index=True),
)

# How each IMAP account is doing.
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("mode", Text),  # where labels are written: "keywords", "gmail" or "database"
    Column("mode_reason", Text),
    Column("filing", JSON),  # the folder settings that the mailbox was last brought into line with
    Column("backfill_done", Integer),
    Column("backfill_total", Integer),
    Column("last_sync_at", UtcTime),
    Column("last_error", Text),  # empty again once the account works
    Column("download_day", Text),
    Column("downloaded_bytes", BigInteger),
    Column("throttled_until", UtcTime),  # the end of the wait that the server last asked for
)

# Every UID from `oldest_uid` up to, but without, `next_uid` has been read, except those in `unfetched`.
imap_folders = Table(
    "imap_folders",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("folder", Text, primary_key=True),
    Column("uidvalidity", BigInteger, nullable=False),
    Column("first_new_uid", BigInteger, nullable=False),  # mail below it was there at first sight
    Column("oldest_uid", BigInteger, nullable=False),
    Column("next_uid", BigInteger, nullable=False),
    Column("unfetched", JSON, nullable=False),
    Column("modseq", BigInteger, nullable=False),
    Column("backfill_done", Integer, nullable=False),
    Column("backfill_total", Integer, nullable=False),
    Column("unstored", JSON, nullable=False, server_default="[]"),  # UIDs that were read but have no row
)

# What the server is known to show on one copy of a mail. Lists of labels are joined by spaces.
imap_copies = Table(
    "imap_copies",
    metadata,
    Column("location", Integer, ForeignKey("locations.id", ondelete="CASCADE"), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("tags", Text),  # empty if not known; "?bill" while a write of that label is unconfirmed
    Column("labels", Text, nullable=False),  # the owner's labels when they were last written
    Column("changes", Integer, nullable=False),  # above 0: to write; -1: refused, to try later
    Column("other_flags", Text),  # the flags that are not mailglean's, as last seen; empty if not known
    Column("moved_at", UtcTime),  # when it arrived or left, until the other half of that move is found
    Column("gmail_id", Text),  # X-GM-MSGID, which is the same in every folder
    Index("imap_copies_to_write", "owner", "changes", "location"),
    Index("imap_copies_moved", "owner", "moved_at"),
)


def _mail_digests(name: str) -> Table:
    """The mails seen in folders that need not be watched. Only a hash is kept, to recognise each."""
    return Table(
        name,
        metadata,
        Column("owner", Text, primary_key=True),
        Column("folder", Text, primary_key=True),
        Column("uidvalidity", BigInteger, primary_key=True),
        Column("uid", BigInteger, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("left_at", UtcTime),
    )


imap_junk = _mail_digests("imap_junk")
imap_archived = _mail_digests("imap_archived")
Index("imap_archived_by_digest", imap_archived.c.digest, imap_archived.c.owner)

mailbox_requests = Table(
    "mailbox_requests",
    metadata,
    Column("id", Integer, primary_key=True),
    _message(),
    Column("owner", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("made_at", UtcTime, nullable=False),
    Column("done_at", UtcTime),
    Index("mailbox_requests_once", "message", "owner", "action", "folder", unique=True),
)

# Every write to a mailbox, recorded before it is sent.
journal = Table(
    "journal",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("run", Text, index=True),  # empty for the moves of an undo
    Column("made_at", UtcTime, nullable=False),
    Column("message", Integer, ForeignKey("messages.id", ondelete="SET NULL"), index=True),
    Column("owner", Text, nullable=False),
    Column("folder", Text, nullable=False),
    Column("uidvalidity", BigInteger, nullable=False),
    Column("uid", BigInteger, nullable=False),
    Column("action", Text, nullable=False),  # "tag", "untag", "flag", "move" or "copy"
    Column("target", Text, nullable=False),  # the label, or the folder
    Column("target_uid", BigInteger),  # the lowest UID that the mail can have got there
    Column("state", Text, nullable=False),  # "unsure", "done", "undoing", "undone" or "left"
    Column("undone_at", UtcTime),
    Column("fingerprint", Text),  # set when the mail is forgotten, so that undo can still recognise it
    Column("target_uidvalidity", BigInteger),  # of the target folder; format 0001 did not record it
    Column("is_exact_copy", Boolean),  # the server itself named `target_uid` as the copy
    Index("journal_by_state", "state", "owner"),
)

# The fields and the statement that analysis found, while the stored ones are those of a corrected category.
original_readings = Table(
    "original_readings",
    metadata,
    Column("message", Integer, ForeignKey("analyses.message", ondelete="CASCADE"), primary_key=True),
    Column("fields", JSON, nullable=False),
    Column("statement", StatementJson),
    Column("replaced_by", Text, nullable=False),  # the corrected category
)

RECORD_VALUES = (
    *("merchant", "amount", "currency", "tax", "refunded", "issued", "due", "confirmation", "iban"),
    *("tracking", "carrier", "expected", "check_in", "check_out", "starts", "location", "paid", "repays"),
)

# What is true across an owner's mails. It is derived from `record_facts` and `record_edits`.
records = Table(
    "records",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    *(Column(name, Text) for name in RECORD_VALUES),
    Column("legs", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("part_of", Integer),  # the purchase or booking that a bill or a parcel belongs to
    Column("is_dismissed", Boolean, nullable=False),
    Column("is_doubtful", Boolean, nullable=False),
    Column("is_old", Boolean, nullable=False),
    Column("merchant_key", Text, nullable=False),  # equal for the spellings of one merchant's name
    Column("sender_domain", Text, nullable=False),
    Column("first_at", UtcTime, nullable=False),  # the dates of its first and last mail
    Column("last_at", UtcTime, nullable=False),
    Column("current_until", Text, nullable=False),  # the last day on which it is listed; "" if it never is
    Column("revision", Integer, nullable=False),  # rises with each change
    Index("records_current", "current_until"),
    Index("records_by_last_mail", "last_at"),
    Index("records_by_day", "issued", "first_at"),
    _index_where("records_by_whole", "part_of", column("part_of").is_not(None)),
    Index("records_by_merchant", "owner", "merchant_key", "kind", "first_at"),
    sqlite_autoincrement=True,
)

# `record` is no foreign key: a trigger deletes a record that loses a mail, and these rows keep its id for it.
record_mails = Table(
    "record_mails",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("part", Text, primary_key=True),  # the tracking number, in a mail about several parcels
    Column("record", Integer, nullable=False, index=True),
    Column("position", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# All that linking knows of a mail. Mails of one `cluster` are linked together, and apart from all others.
record_facts = Table(
    "record_facts",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("facts", JSON, nullable=False),
    Column("cluster", Integer, nullable=False),
    Index("record_facts_by_cluster", "owner", "cluster"),
)

# Hashes of the numbers and names by which a mail's neighbours find it.
record_keys = Table(
    "record_keys",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Index("record_keys_by_key", "key"),
    sqlite_with_rowid=False,
)

# An owner's edits, with a row for each mail that the record had. The first that is left stands for it.
# An edit of a mail that is in no record is kept here too, for the record that it may get.
record_edits = Table(
    "record_edits",
    metadata,
    Column("edit", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    _message(index=True),
    Column("owner", Text, nullable=False),
    Column("part", Text, nullable=False),
    Column("is_other", Boolean, nullable=False),  # of the second record in a merge or a split
    Column("action", Text, nullable=False),  # "set", "merge" or "split"
    Column("changes", JSON, nullable=False),
    Column("made_at", UtcTime, nullable=False),
)

# Mail whose records must be worked out again. Triggers fill it, also while a mail is being deleted.
record_queue = Table(
    "record_queue",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("owner", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# A row for each merchant that an owner has a record of. Triggers add it, and empty it when a record changes.
merchant_summaries = Table(
    "merchant_summaries",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("merchant_key", Text, primary_key=True),
    # The time zone and the rules that it was made with, and the days on which it holds.
    *(Column(name, Text, nullable=False, server_default="") for name in ("basis", "good_from", "good_until")),
    Column("made_at", UtcTime),
    Column("subscriptions", Text),
)

# The sums of those summaries, as in `Subtotal`. Amounts are in thousandths.
monthly_spending = Table(
    "monthly_spending",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("owner", "merchant_key", "month", "first_charge")),
    *(Column(name, Text, nullable=False) for name in ("merchant", "currency")),
    *(Column(name, Integer, nullable=False) for name in ("charges", "doubtful")),
    *(Column(name, BigInteger, nullable=False) for name in ("spent", "tax", "unpaid")),
    sqlite_with_rowid=False,
)

# The changes of records that rules have acted on. A record is named by a mail, since its id is derived.
record_matches = Table(
    "record_matches",
    metadata,
    _message(primary_key=True),
    *(Column(name, Text, primary_key=True) for name in ("owner", "part", "rule", "change")),
    Column("occasion", Text, primary_key=True),  # the date that the change is about, or ""
    Column("matched_at", UtcTime, nullable=False),
    Column("command", Text, index=True),  # as in `rule_matches`
)

# When each rule on records, or each owner's reminders, was first in force. Earlier changes are passed over.
rule_starts = Table(
    "rule_starts", metadata, Column("rule", Text, primary_key=True), Column("since", UtcTime, nullable=False)
)

# The digests and reminders, with a row for each destination. Their text is not kept.
notices = Table(
    "notices",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("owner", "destination", "key")),
    Column("state", Text, nullable=False),  # "sending", "sent" or "skipped"
    Column("made_at", UtcTime, nullable=False),
    Column("message_id", Text, index=True),  # of one that was put in the mailbox
    Column("fingerprint", Text),  # of that mail, as the server gives it back
)

# The entries that were written to a CalDAV calendar. `record` is no foreign key: the entry must outlive it.
calendar_entries = Table(
    "calendar_entries",
    metadata,
    Column("calendar", Text, primary_key=True),  # a hash of its address and the owner
    Column("uid", Text, primary_key=True),
    Column("record", Integer, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("digest", Text, nullable=False),  # a hash of what was written
)

# The addresses that an owner sends from.
own_addresses = Table(
    "own_addresses",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("address", Text, primary_key=True),
    Column("origin", Text, primary_key=True),  # "account", or "received" if the owner's mail is sent to it
)

# A sender whose mail is filed out of the inbox. The row stays after the mute ends, to bring that mail back.
muted_senders = Table(
    "muted_senders",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("sender", Text, primary_key=True),
    Column("made_at", UtcTime, nullable=False),
    Column("ended_at", UtcTime),
)

unsubscribed_senders = Table(
    "unsubscribed_senders",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("sender", Text, primary_key=True),
    Column("made_at", UtcTime, nullable=False),
)

# The mail that the list of senders counts. It is derived. The key's order lets a span of time be counted
# for each sender in one pass, with no sorting.
bulk_mails = Table(
    "bulk_mails",
    metadata,
    Column("year", Integer, primary_key=True),  # of 365 days, since 1970
    Column("sender_key", BigInteger, primary_key=True),  # a hash of the owner, the address and the name
    Column("owner", Text, primary_key=True),
    _message(primary_key=True, index=True),
    Column("unix_time", BigInteger, nullable=False),
    # Each is 1 or 0: its flags are known, it was read, and it says how to unsubscribe.
    *(Column(name, Integer, nullable=False) for name in ("known", "read", "links")),
    Column("stored_at", UtcTime, nullable=False),
    sqlite_with_rowid=False,
)

# Mail whose row in `bulk_mails` must be worked out again. Triggers fill it.
sender_queue = Table(
    "sender_queue",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("owner", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# The name that was typed for a label, where that name cannot be an IMAP keyword.
label_names = Table(
    "label_names", metadata, Column("label", Text, primary_key=True), Column("name", Text, nullable=False)
)

# What opens the API, the web page or the calendar. `digest` is the SHA-256 of the secret.
tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("scope", Text, nullable=False),  # "read", "write" or "calendar"
    Column("owner", Text),  # empty if it is for everyone's mail
    Column("made_at", UtcTime, nullable=False),
)

# The headers of an owner's copy of a mail, as in `Addressing`. Mail stored without them has no row.
mail_headers = Table(
    "mail_headers",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("parents", JSON, nullable=False),
    Column("is_list", Boolean, nullable=False),
    Column("is_automatic", Boolean, nullable=False),
    Column("list_id", Text),
    Column("list_unsubscribe", Text),
    Column("list_unsubscribe_post", Text),
    Column("is_unsubscribe_signed", Boolean, nullable=False),
)

mail_addresses = Table(
    "mail_addresses",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("role", Text, primary_key=True),  # "from", "to", "cc", "bcc" or "reply-to"
    Column("address", Text, primary_key=True),
    sqlite_with_rowid=False,
)

# Each mail's conversation, and whose turn it is there. It is derived, except for `is_dismissed`.
thread_mails = Table(
    "thread_mails",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("thread", Integer, nullable=False),  # the lowest id among the conversation's mails
    Column("is_sent", Boolean, nullable=False),  # by the owner
    Column("state", Text),  # "needs-reply" or "waiting", if no later mail answers its request
    Column("asked_at", UtcTime, nullable=False),
    Column("is_dismissed", Boolean, nullable=False, server_default=false()),
    Column("tag", Text),  # the state that the mailbox should show; "" once it has been taken off
    Index("thread_mails_by_thread", "owner", "thread"),
    Index("thread_mails_by_state", "state", "asked_at"),
    Index("thread_mails_by_tag", "tag"),
    _index_where("thread_mails_sent", "owner", column("is_sent", Boolean) == true()),
    sqlite_with_rowid=False,
)

# Hashes of the Message-IDs and subjects by which the mails of a conversation find each other.
thread_keys = Table(
    "thread_keys",
    metadata,
    _message(primary_key=True),
    Column("owner", Text, primary_key=True),
    Column("key", BigInteger, primary_key=True),
    Index("thread_keys_by_key", "key"),
    sqlite_with_rowid=False,
)

# Mail whose conversation must be worked out again. Triggers fill it, also while a mail is being deleted.
thread_queue = Table(
    "thread_queue",
    metadata,
    Column("message", Integer, primary_key=True),
    Column("owner", Text, primary_key=True),
    sqlite_with_rowid=False,
)
