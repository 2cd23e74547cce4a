from typing import Any


def is_checkpoint(source: Any) -> bool:
    return False


def open_checkpoint(source: Any) -> Any:
    raise NotImplementedError
