"""The REST API. A memory here is an episode."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response, Security
from fastapi.security import HTTPBearer
from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from hippo.memory import Memory
from hippo.memory.ask import Answer
from hippo.memory.episodes import MOST, Said
from hippo.memory.get import Entity
from hippo.memory.marking import Marked
from hippo.memory.tools import Fact
from hippo.search.recall import Hit
from hippo.web.site import caller_of


class Failure(BaseModel):
    error: str


_FAILURES: dict[int | str, dict[str, Any]] = {
    code: {"model": Failure} for code in (400, 401, 403, 404, 409, 413, 422, 503)
}
router = APIRouter(prefix="/api/v1", dependencies=[Security(HTTPBearer(auto_error=False))], responses=_FAILURES)

Pool = Annotated[str | None, Field(description="A pool to use beside the shared memory")]


class Given(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewMemory(Given):
    content: str = Field(
        min_length=1, examples=["The rent is 900 EUR."], validation_alias=AliasChoices("content", "text")
    )
    tags: list[str] = []
    importance_score: float | None = Field(
        None, ge=0, le=10, validation_alias=AliasChoices("importance_score", "importance")
    )
    facts: list[Fact] = []
    kind: str = "fact"
    about: list[str] = []
    confidence: float | None = Field(None, ge=0, le=1)
    at: str | None = None
    expires: str | None = None
    ref: str | None = Field(None, description="Your own id for it. The same one again is stored once")
    secret: bool = False
    pool: Pool = None


@dataclass(frozen=True)
class StoredMemory(Said):
    content: str
    importance_score: float | None

    @classmethod
    def of(cls, said: Said) -> "StoredMemory":
        return cls(content=said.text, importance_score=said.importance, **vars(said))


class Memories(BaseModel):
    memories: list[StoredMemory]


class Search(Given):
    query: str
    top_k: int = Field(10, ge=1, le=100, validation_alias=AliasChoices("top_k", "limit"))
    budget: int | None = Field(None, ge=1, description="Tokens in all the hits")
    types: list[str] = []
    kinds: list[str] = []
    tags: list[str] = []
    agents: list[str] = []
    since: str | None = None
    until: str | None = None
    pool: Pool = None


class Hits(BaseModel):
    hits: list[Hit]


class Question(Given):
    question: str
    as_of: str | None = None
    pool: Pool = None


class Feedback(Given):
    id: str = Field(description="An episode's id, or a note's name")
    verdict: Literal["helpful", "wrong"]
    field: str | None = None
    pool: Pool = None


class Graph(BaseModel):
    nodes: list[dict[str, Any]]
    edges: list[dict[str, Any]]


def _with(scope: str) -> Any:
    async def memory(request: Request) -> Memory:
        (caller := caller_of(request)).require(scope)
        return caller.memory

    return Depends(memory)


Reader = Annotated[Memory, _with("read")]
Writer = Annotated[Memory, _with("remember")]
Curator = Annotated[Memory, _with("curate")]


@router.post("/memories", status_code=201)
def remember(new: NewMemory, memory: Writer) -> StoredMemory:
    """Store a memory. Search finds it at once, and the next sleep files it in the notes."""
    options = new.model_dump(exclude={"content", "importance_score"})
    stored = memory.remember(new.content, importance=new.importance_score, **options)
    return StoredMemory.of(memory.via("rest", logs_reads=False).episode(stored.id, pool=new.pool))


@router.get("/memories")
def list_memories(
    memory: Reader,
    limit: Annotated[int, Query(ge=1, le=MOST)] = 50,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    tag: str | None = None,
    pool: str | None = None,
) -> Memories:
    """The newest first."""
    return Memories(
        memories=list(map(StoredMemory.of, memory.episodes(limit=limit, offset=offset, tag=tag, pool=pool)))
    )


@router.get("/memories/{id}")
def get_memory(id: str, memory: Reader) -> StoredMemory:
    return StoredMemory.of(memory.episode(id))


@router.delete("/memories/{id}")
def forget(id: str, memory: Writer) -> dict[str, Any]:
    """Forget it, and all that was made of it. Only the human may, with the dashboard's cookie."""
    said = memory.via("rest", logs_reads=False).episode(id)
    return dict(vars(memory.forget(said.id, pool=said.pool or None)))


@router.post("/search", response_model=Hits)
def search(asked: Search, memory: Reader) -> Response:
    hits = memory.recall(asked.query, limit=asked.top_k, **asked.model_dump(exclude={"query", "top_k"}))
    return Response(orjson.dumps({"hits": hits}), media_type="application/json")


@router.post("/ask")
def ask(asked: Question, memory: Reader) -> Answer:
    """The current value and its sources. `text` is null if memory does not know."""
    return memory.ask(asked.question, as_of=asked.as_of, pool=asked.pool)


@router.get("/notes/{entity:path}")
def get(entity: str, memory: Reader, pool: str | None = None) -> Entity:
    """One note, by name or alias."""
    return memory.get(entity, pool=pool)


@router.post("/feedback")
def feedback(given: Feedback, memory: Writer) -> Marked:
    return memory.feedback(**given.model_dump())


@router.post("/admin/consolidate")
def consolidate(memory: Curator) -> dict[str, Any]:
    """Sleep now, and report."""
    return dict(orjson.loads(orjson.dumps(memory.sleep(), default=lambda record: record._asdict())))


@router.get("/graph/tags")
def tags(memory: Reader, pool: str | None = None) -> Graph:
    """The commonest tags, and how often two go together."""
    return Graph(**memory.tags(pool=pool))


@router.get("/graph/neighbors/{name:path}")
def neighbors(
    name: str,
    memory: Reader,
    depth: Annotated[int, Query(ge=1, le=3)] = 1,
    rel: str | None = None,
    pool: str | None = None,
) -> Graph:
    """The notes related to a note, or the memories that have a tag."""
    return Graph(**memory.neighbors(name, depth=depth, rel=rel, pool=pool))
