from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, final

from numpy.typing import ArrayLike, NDArray

from ._rules import Choices

_Port: TypeAlias = tuple[str, tuple[str, list[int | str | None] | None], bool]
_Miss: TypeAlias = tuple[str, str, str, int, str, str | None]

version: str

@final
class Context:
    def add_rules(
        self, paths: tuple[bytes, ...], home: bytes, folder: bytes, optimizes: bool, /
    ) -> str: ...
    def rules(self) -> list[tuple[str, str, str]]: ...
    def test(
        self, index: int, seed: int, instances: int, judge: object, /
    ) -> tuple[int, int, int, str, str | None, str | None, int]: ...

@final
class Graph:
    def __new__(
        cls,
        context: Context,
        source: bytes,
        form: int,
        signature: str | None,
        data_folder: bytes,
        whole: bool,
        maps_weights: bool,
        /,
    ) -> Graph: ...
    @staticmethod
    def format_of(data: bytes, /) -> int: ...
    def feed(self, name: str, /) -> None: ...
    def fetch(self, name: str, /) -> None: ...
    def clear_fetches(self) -> None: ...
    def cut_at_feeds(self) -> None: ...
    def pin_shape(self, name: str, sizes: tuple[int, ...], /) -> None: ...
    def input_labels(self) -> list[tuple[str, list[str | None]]]: ...
    def output_labels(self) -> list[tuple[str, list[str | None]]]: ...
    def signature_keys(self) -> list[tuple[str, str | None, bool]]: ...
    def rewrite(self, choices: Choices, /) -> list[tuple[str, int]]: ...
    def explain(
        self, choices: Choices, rule: str, at: str | None, /
    ) -> tuple[str, int, str | None, int, list[_Miss]]: ...
    def save(self, path: bytes, /) -> None: ...
    def to_bytes(self) -> bytes: ...

class Model:
    def __init__(
        self,
        graph: Graph,
        choices: Choices,
        threads: int,
        precision: int,
        plain: bool,
        /,
    ) -> None: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, ArrayLike],
        run_options: None = None,
    ) -> list[NDArray[Any]]: ...
    def _ports(self) -> tuple[list[_Port], list[_Port]]: ...
