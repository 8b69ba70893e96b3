from typing import Literal

from pydantic import BaseModel, Field


class Years(BaseModel):
    """A range of publication years, with both ends included."""

    first: int = 0
    last: int = 9999


class BookFilter(BaseModel):
    """What a book must match to be found."""

    author: str | None = Field(None, description="Part of the author's name")
    years: Years | None = None


class Audience(BaseModel):
    """Which shelves a reader may search, and how many titles they get."""

    shelves: list[Literal["open", "staff"]] = Field(["open", "staff"], min_length=1)
    most: int = Field(50, ge=1)
