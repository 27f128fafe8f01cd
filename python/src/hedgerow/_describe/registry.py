"""Which function describes which class."""

from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from hedgerow._describe.graph import Scores, Value
from hedgerow.errors import InputError

_Result = TypeVar("_Result")
_Describer = Callable[[Any, list[Value]], _Result]


def name_of(step: object) -> str:
    return type(step).__name__


def lineage(step: object) -> Iterator[str]:
    """Names an object's class and its bases, each after its library, as in sklearn.Pipeline."""
    return (f"{of.__module__.partition('.')[0]}.{of.__name__}" for of in type(step).__mro__)


def refusal(step: object, cause: str = "", hint: str = "") -> InputError:
    return InputError(f"{name_of(step)}{cause} is not supported", hint or "see docs/python.md for the steps and models that are")


class Registry(Generic[_Result]):
    def __init__(self) -> None:
        self._describers: dict[str, _Describer[_Result]] = {}

    def register(self, *classes: str, library: str = "sklearn") -> Callable[[_Describer[_Result]], _Describer[_Result]]:
        def add(describer: _Describer[_Result]) -> _Describer[_Result]:
            self._describers |= {f"{library}.{name}": describer for name in classes}
            return describer

        return add

    def find(self, step: object) -> _Describer[_Result]:
        """A subclass is described as its base. If it behaves otherwise, the check of the description shows it."""
        for name in lineage(step):
            if name in self._describers:
                return self._describers[name]
        raise refusal(step)

    def __call__(self, step: Any, columns: list[Value]) -> _Result:
        return self.find(step)(step, columns)


transform: Registry[list[Value]] = Registry()
estimate: Registry[Scores] = Registry()
