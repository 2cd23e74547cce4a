"""Reading a config's settings with checks, and keeping account of those that were read."""

import sys
from collections.abc import Sequence
from typing import Any

from exactattn.errors import InputError, quote

_BOOKKEEPING = {"_name_or_path", "transformers_version", "transformers_weights"}


def positive_number(value: Any, key: str) -> float:
    if type(value) not in (int, float) or not 0 < value <= sys.float_info.max:
        raise InputError(f"{key} is {quote(value)}; set it to a positive number")
    return float(value)


class Settings:
    """One of transformers' configs, as a family sees it that obeys these settings besides the sizes."""

    def __init__(self, config: Any, obeyed: Sequence[str]) -> None:
        self.config, self.obeyed = config, obeyed
        self._read = set(obeyed)

    def has(self, key: str) -> bool:
        return key in self.obeyed and hasattr(self.config, key)

    def value(self, key: str, otherwise: Any = None) -> Any:
        self._read.add(key)
        return getattr(self.config, key, otherwise)

    def optional(self, key: str, otherwise: Any = None) -> Any:
        """A setting that only some families obey."""
        return self.value(key) if self.has(key) else otherwise

    def count(self, key: str, most: int, least: int = 1) -> int:
        value = self.value(key)
        if type(value) is not int or not least <= value <= most:
            raise InputError(f"{key} is {quote(value)}; set it to a whole number from {least} to {most:,}")
        return value

    def positive(self, key: str) -> float:
        return positive_number(self.value(key), key)

    def unread(self) -> dict[str, Any]:
        read = {self.config.attribute_map.get(key, key) for key in self._read} | _BOOKKEEPING
        return {key: value for key, value in self.config.to_dict().items() if key not in read}
