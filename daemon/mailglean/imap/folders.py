"""An account's folders: what the server calls them, what they are for, and which are watched."""

from functools import cached_property

from mailglean.config.account import MUTE_FOLDER, Account, folder_name
from mailglean.imap.client import Client
from mailglean.imap.refusals import refusals
from mailglean.ingest.folder_roles import Role, role_of

_NO_FOLDER = {b"\\noselect", b"\\nonexistent"}  # a name that only has subfolders
_VIEWS = (b"\\all", b"\\flagged", b"\\important")  # folders that repeat the mail of others


class Folders:
    def __init__(self, client: Client, account: Account) -> None:
        self.client = client
        self.account = account
        self.is_gmail: bool = client.has_capability("X-GM-EXT-1")
        self.folder_of_label: dict[str, str] = {}
        self.labels_of_folder: dict[str, list[str]] = {}
        self.list_folders()
        for label, name in account.label_folders.items():
            self.folder_of_label[label] = folder = self.resolve(name, account.folder_action == "copy")
            self.labels_of_folder.setdefault(folder, []).append(label)
        self.inbox = self.resolve(account.inbox)
        sources = [self.inbox] if account.file_from is None else map(self.resolve, account.file_from)
        allowed = (None,) if account.file_from is None else (None, "archive")
        self.file_from = [name for name in sources if self.role(name) in allowed]
        # Label folders come first, because what is filed already must be known before more is filed.
        self.watched = list(dict.fromkeys([*self.labels_of_folder, *map(self.resolve, account.folders)]))

    @cached_property
    def mute_folder(self) -> str:
        named = self.account.mute_folder
        return self.resolve(named) if named else self.top_level(MUTE_FOLDER)

    def watch_mute_folder(self) -> None:
        """Watch the folder for muted mail, so that mail there can come back if it turns out to be a bill."""
        if self.mute_folder not in self.watched:
            self.watched.insert(0, self.mute_folder)

    def list_folders(self) -> None:
        listed = [entry for entry in self.client.list_folders() if self.account.may_open(entry[2])]
        self._separator: str = next((separator.decode() for _, separator, _ in listed if separator), "/")
        self._names: dict[str, str] = {
            folder_name(name): name
            for attributes, _, name in listed
            if _NO_FOLDER.isdisjoint(map(bytes.lower, attributes))
        }
        self._attributes = {name: attributes for attributes, _, name in listed}

    def role(self, name: str) -> Role | None:
        """Return a folder's special use. A subfolder has its parent's, unless it is a label folder."""
        for folder in [name] if name in self.labels_of_folder else [name, *self.parents(name)]:
            if role := role_of(folder, self._attributes.get(folder, ()), self._separator):
                return role
        return None

    def has_attribute(self, name: str, *attributes: bytes) -> bool:
        """Whether LIST gave a folder one of these attributes, which are in lower case."""
        return any(one.lower() in attributes for one in self._attributes.get(name, ()))

    def top_level(self, name: str, for_copies: bool = False) -> str:
        """Return the full name for a top-level folder. One that exists in another case is used as it is."""
        prefix = self._required_prefix(for_copies)
        if prefix is None:
            below, others = f"INBOX{self._separator}", self._names.keys() - {"INBOX"}
            prefix = below if others and all(one.startswith(below) for one in others) else ""
        full = f"{prefix}{name}"
        same = (one for one in self._names.values() if one.casefold() == full.casefold())
        return full if self.has_folder(full) else next(same, full)

    def _required_prefix(self, for_copies: bool) -> str | None:
        """Return what the names of new folders start with, such as "INBOX.", if the server shows it.

        Proton Bridge has two such places. A mail is in one of its Folders, and in any number of its Labels.
        """
        if self._namespace is None and all(self.has_attribute(n, *_NO_FOLDER) for n in ("Folders", "Labels")):
            return ("Labels" if for_copies else "Folders") + self._separator
        return self._namespace

    @cached_property
    def _namespace(self) -> str | None:
        """The prefix of the user's own folders (RFC 2342)."""
        return next(iter(self._namespaces[0]), "") if self._namespaces else None

    @cached_property
    def _namespaces(self) -> list[list[str]]:
        """The prefixes of the user's own folders, of other users' and of shared ones, if the server tells."""
        if not self.client.has_capability("NAMESPACE"):
            return []
        return [[prefix for prefix, _ in kind or ()] for kind in self.client.namespace()]

    def archives(self) -> list[str]:
        """Return the folders in which the owner keeps mail that they are done with."""
        archives = self.folders_with_role("archive")
        if self.is_gmail:  # All Mail has everything, and every other folder is a view of it
            return [name for name in archives if self.has_attribute(name, b"\\all")]
        return [name for name in archives if not self.has_attribute(name, *_VIEWS)]  # they may show Trash

    def other_folders(self) -> list[str]:
        """Return the owner's folders that are not watched and have no special use. Labels are no folders."""
        names = [name for name in self._names.values() if name not in self.watched and not self.role(name)]
        if self.is_gmail or not names:
            return []
        own = self._required_prefix(for_copies=False) or ""
        foreign = tuple(prefix for kind in self._namespaces[1:] for prefix in kind if prefix)
        return [name for name in names if name.startswith(own) and not name.startswith(foreign)]

    def folders_with_role(self, role: Role) -> list[str]:
        return [name for name in self._names.values() if self.role(name) == role]

    def parents(self, name: str) -> list[str]:
        """Return the folders above this one, the nearest first."""
        parts = name.split(self._separator)
        return [self._separator.join(parts[:length]) for length in range(len(parts) - 1, 0, -1)]

    def resolve(self, name: str, for_copies: bool = False) -> str:
        """Return the server's name for a folder.

        The user may have written "/" for its separator, and left out the prefix that the server requires.
        """
        nested = folder_name(name.replace("/", self._separator))
        if known := self._names.get(folder_name(name)) or self._names.get(nested):
            return known
        prefixes = [self._required_prefix(choice) or "" for choice in (for_copies, not for_copies)]
        if nested == "INBOX" or nested.startswith(tuple(prefixes)):
            return nested
        full = [prefix + nested for prefix in prefixes]
        return next((self._names[one] for one in full if one in self._names), full[0])

    def has_folder(self, name: str) -> bool:
        return folder_name(name) in self._names

    def create_folder(self, name: str) -> None:
        self.list_folders()
        if not self.has_folder(name):
            with refusals():
                self.client.create_folder(name)
                self.client.subscribe_folder(name)  # or most clients would not show it
            self.list_folders()
