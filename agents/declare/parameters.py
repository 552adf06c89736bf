"""A function's parameters as a JSON Schema for the model, and as a check on what the model sends."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Optional, Protocol

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from agents import jsontext, limits
from agents.declare.context import ToolContext
from agents.declare.mistakes import DeclarationError, place_of
from agents.errors import Invalid
from agents.jsontext import Json


@dataclass(frozen=True)
class Arguments:
    """One set of validated arguments (coerced, defaults filled in, finite) in the forms that its readers need."""

    json: Json  # For the log, the card and the API. A Decimal is a string.
    exact: Json  # For rules. A Decimal stays one.
    python: Json  # For the function.


class Parameters(Protocol):
    schema: Json

    def validate(self, given: Any) -> Arguments:
        """Raises Invalid, naming each argument that is wrong."""


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class TypedParameters:
    """The parameters of a Python function, from its type hints."""

    def __init__(self, function: Callable[..., Any], descriptions: dict[str, str]) -> None:
        config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
        # Aliases let a parameter be called "json" or "copy", which pydantic keeps for itself.
        self.names: dict[str, str] = {}
        fields: dict[str, Any] = {}
        for parameter, hint in _typed_parameters(function):
            self.names[field := f"field_{len(fields)}"] = parameter.name
            described = {"description": descriptions[parameter.name]} if parameter.name in descriptions else {}
            default = ... if parameter.default is parameter.empty else parameter.default
            hint = Optional[hint] if default is None else hint  # noqa: UP045  `|` refuses some hints.
            fields[field] = (Annotated[hint, pydantic.Field(alias=parameter.name, **described)], default)  # type: ignore[call-overload]
        try:
            self.model = pydantic.create_model(function.__name__, __config__=config, **fields)
            self.schema = self.model.model_json_schema(schema_generator=_Untitled)
        except pydantic.PydanticUserError as error:
            problem = f"a parameter of {function.__name__} has a type that JSON cannot carry."
            fix = "use str, int, float, bool, Decimal, date, Literal, list, dict or a pydantic model."
            raise DeclarationError(place_of(function), problem, fix) from error
        self.schema.pop("title", None)

    def validate(self, given: Any) -> Arguments:
        """The second pass coerces the defaults that the first filled in, such as the 0 in `tip: Decimal = 0`."""
        first = self._parse(given)
        return first if first.json == given else self._parse(first.json)

    def _parse(self, given: Any) -> Arguments:
        parsed = validated(self.model, given)
        exact = jsontext.checked(jsontext.exact(parsed.model_dump(by_alias=True, round_trip=True, warnings=False)))
        python = {name: getattr(parsed, field) for field, name in self.names.items()}
        return Arguments(jsontext.plain(exact), exact, python)


def validated(model: type[pydantic.BaseModel], given: Any) -> pydantic.BaseModel:
    try:
        return model.model_validate_json(bounded(given))
    except pydantic.ValidationError as error:
        problems = [f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors()[:20]]
        raise Invalid("; ".join(problems)) from None
    except Invalid:
        raise
    except Exception as error:  # pydantic lets through whatever else the author's own validator raises.
        raise Invalid(f"The arguments could not be checked: {type(error).__name__}: {error}") from error


def bounded(given: Any) -> str:
    """The arguments as JSON text, if they are within the limits."""
    text = jsontext.dumps(jsontext.checked(given))
    if len(text.encode()) > limits.ARGUMENT_BYTES:
        raise Invalid(f"The arguments are larger than {limits.ARGUMENT_BYTES:,} bytes. Send less at a time.")
    return text


def context_parameter(function: Callable[..., Any]) -> str | None:
    return next((name for name, hint in _hints(function).items() if _is_context(hint) and name != "return"), None)


def _is_context(hint: Any) -> bool:
    return ToolContext in getattr(hint, "__mro__", ())


def _typed_parameters(function: Callable[..., Any]) -> list[tuple[inspect.Parameter, Any]]:
    hints, found = _hints(function), []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            problem = f"{function.__name__} takes {parameter}, which the model cannot pass by name."
            raise DeclarationError(place_of(function), problem, "give each parameter its own name and type.")
        if name not in hints:
            fix = f"annotate it, for example `{name}: {'ToolContext' if name == 'ctx' else 'str'}`."
            raise DeclarationError(place_of(function), f"parameter {name} of {function.__name__} has no type.", fix)
        if not _is_context(hints[name]):
            found.append((parameter, hints[name]))
    return found


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except NameError as error:
        fix = "define or import that type at the top level of the file, above the tool."
        raise DeclarationError(place_of(function), f"a type hint cannot be resolved: {error}.", fix) from error
    except TypeError:  # A callable object or a partial has no hints of its own.
        return {}
