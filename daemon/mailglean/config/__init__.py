"""The configuration file."""

from mailglean.config.account import Account
from mailglean.config.loading import config_path, load_config
from mailglean.config.schema import Config

__all__ = ["Account", "Config", "config_path", "load_config"]
