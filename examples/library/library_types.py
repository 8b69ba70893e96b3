from typing import Literal

from pydantic import BaseModel, Field


class Years(BaseModel):
    first: int = 0
    last: int = 9999


class BookFilter(BaseModel):
    author: str | None = Field(None, description="Part of the author's name")
    years: Years | None = None


class Audience(BaseModel):
    shelves: list[Literal["open", "staff"]] = Field(["open", "staff"], min_length=1)
    most: int = Field(50, ge=1)
