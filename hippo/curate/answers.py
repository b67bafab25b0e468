"""The shapes of a model's answers."""

from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from hippo.errors import BadAnswer
from hippo.vault.episode import MAX_FIELD, MAX_NAME
from hippo.vault.values import shown


class Shape(BaseModel):
    # An unknown key is an error: claims under a key of the model's own would read as "nothing to remember".
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    @model_validator(mode="before")
    @classmethod
    def _lenient(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            key: shown(value) if key == "value" and isinstance(value, bool) else value
            for key, value in data.items()
            if value is not None
        }


class Entity(Shape):
    name: str = Field(min_length=1, max_length=MAX_NAME)
    note: str = ""
    type: str = ""
    tags: list[str] = []
    aliases: list[str] = []


class FactClaim(Shape):
    quote: str
    entity: str = Field(min_length=1, max_length=MAX_NAME)
    field: str = Field(min_length=1, max_length=MAX_FIELD)
    value: str
    change: Literal["set", "add", "remove"] = "set"
    when: str = ""
    keywords: list[str] = []
    secret: bool = False


class RelationClaim(Shape):
    quote: str
    entity: str = Field(min_length=1, max_length=MAX_NAME)
    rel: str = Field(min_length=1, max_length=MAX_FIELD)
    target: str = Field(min_length=1, max_length=MAX_NAME)
    change: Literal["set", "add", "remove"] = "set"


class QuestClaim(Shape):
    quote: str
    entity: str = Field(min_length=1, max_length=MAX_NAME)
    field: Literal["status", "deadline", "owner", "objective", "completed", "reopened", "clock"]
    value: str
    when: str = ""


class EpisodeAnswer(Shape):
    id: str
    kind: str = ""
    tags: list[str] = []
    entities: list[Entity] = []
    facts: list[FactClaim] = []
    relations: list[RelationClaim] = []
    quests: list[QuestClaim] = []


class ClaimsAnswer(Shape):
    episodes: list[EpisodeAnswer]


class Summary(Shape):
    note: str
    summary: str


class SummariesAnswer(Shape):
    summaries: list[Summary]


S = TypeVar("S", bound=Shape)


def checked(shape: type[S], answer: Any) -> S:
    try:
        return shape.model_validate(answer)
    except ValidationError as error:
        issues = [
            f"{'.'.join(map(str, issue['loc']))[:80] or 'the answer'}: {issue['msg']}" for issue in error.errors()
        ]
        raise BadAnswer(f"the answer does not fit the schema ({'; '.join(issues[:3])})") from None


def schema(shape: type[Shape]) -> dict[str, Any]:
    """In the subset that every provider enforces: no references, defaults or lengths, and each key required."""
    whole = shape.model_json_schema()

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        node = whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        if node["type"] == "object":
            parts = {name: plain(part) for name, part in node["properties"].items()}
            return {"type": "object", "properties": parts, "required": list(parts), "additionalProperties": False}
        if node["type"] == "array":
            return {"type": "array", "items": plain(node["items"])}
        return {key: node[key] for key in ("type", "enum") if key in node}

    return plain(whole)
