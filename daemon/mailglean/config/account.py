"""An `[[account]]` table."""

from typing import Literal, Self

from pydantic import Field, model_validator

from mailglean.config.section import ConfigPath, Section, is_loopback


class Account(Section):
    name: str = Field(min_length=1)
    host: str
    port: int | None = Field(None, ge=1, le=65535)
    tls: Literal["implicit", "starttls", "none"] = "implicit"
    ca_file: ConfigPath | None = None
    user: str
    password_file: ConfigPath | None = None
    password_command: str | list[str] | None = None
    folders: list[str] = Field(["INBOX"], min_length=1)
    addresses: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _no_password_in_the_clear(self) -> Self:
        if self.tls == "none" and not is_loopback(self.host):
            raise ValueError('tls = "none" is allowed only to a loopback host: use "implicit" or "starttls"')
        return self

    def receives(self, address: str) -> bool:
        """Whether mail that the server delivers to `address` is this account's."""
        return address.lower() in (known.lower() for known in (*self.addresses, self.user))
