"""Schemas that are written from the source alone, compared with Pydantic's own."""

from support.equivalence import difference
from support.registry_projects import HEAD, lay_out

MODELS = """
import dataclasses, datetime, enum, pathlib, uuid
from annotated_types import Ge, Len
from pydantic.alias_generators import to_camel
from typing_extensions import TypeAliasType, TypedDict
T = TypeVar("T")
K = TypeVar("K", bound=str)
Tree = TypeAliasType("Tree", Union[int, List["Tree"]])
Pair = Tuple[T, T]
UserId = NewType("UserId", int)
Film = TypedDict("Film", {"release-year": int}, total=False)
class Level(enum.StrEnum): LOW = enum.auto()
class Keys(TypedDict):
    first_name: str
    age: NotRequired[Annotated[int, Ge(0)]]
@dataclasses.dataclass
class Point:
    x: float
    tags: List[str] = dataclasses.field(default_factory=list)
class Span(NamedTuple):
    start: int
    end: int = 0
class Cat(BaseModel): kind: Literal["cat"]
class Dog(BaseModel): kind: Literal["dog"]
class Page(BaseModel, Generic[K, T]): items: Dict[K, List[T]]
class Cats(Page[str, Cat]): next: Optional["Cats"] = None
class Names(RootModel[List[constr(min_length=1)]]): ...
class Pet(RootModel): root: Annotated[Union[Cat, Dog], Field(discriminator="kind")]
class Links(BaseModel):
    site: HttpUrl
    other: AnyUrl | None = None
    file: FileUrl
class Everything(BaseModel, alias_generator=to_camel, extra="forbid"):
    keys: Keys
    film: Film
    point: Point
    span: Span
    dogs: Page[str, Dog]
    tree: Tree
    pair: Pair[UserId]
    names: Names
    level: Level
    unique: Annotated[Set[StrictInt], Len(1, 3)]
    count: Optional[PositiveInt] = Field(None, le=9, validation_alias=AliasChoices("n", "count"))
    when: Union[datetime.time, datetime.timedelta, uuid.UUID, pathlib.Path, SecretStr, bytes]
"""


def test_each_schema_allows_what_pydantics_own_does(world):
    params = lay_out(world.project, {"m.py": MODELS}, [], types=[str(world.project / "m.py")])
    models = world.client().call("registry.context", params)["context"]["models"]
    classes = {}
    exec(HEAD + MODELS, classes)
    assert len(models) == 8
    for model in models.values():
        assert difference(model["schema"], classes[model["name"]].model_json_schema()) == ""
    assert difference(models["m:Cat"]["schema"], classes["Dog"].model_json_schema()) != ""
