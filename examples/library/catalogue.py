from library_types import Audience, BookFilter, Years
from parley import mcp_service

BOOKS = [
    {"title": "Frankenstein", "author": "Mary Shelley", "year": 1818, "shelf": "open"},
    {"title": "The Last Man", "author": "Mary Shelley", "year": 1826, "shelf": "staff"},
    {"title": "Middlemarch", "author": "George Eliot", "year": 1871, "shelf": "open"},
]


class Catalogue:
    """A library's books, and which of them are on loan."""

    def __init__(self) -> None:
        self.loans: dict[str, int] = {}

    @mcp_service(tool_name="search_books", server_name="library")
    async def search(self, audience: Audience, where: BookFilter | None = None) -> list[str]:
        where = where or BookFilter()
        years = where.years or Years()
        return [
            book["title"]
            for book in BOOKS
            if book["shelf"] in audience.shelves
            and (where.author or "") in book["author"]
            and years.first <= book["year"] <= years.last
        ][: audience.most]

    @mcp_service(server_name="library")
    def lend(self, title: str, days: int = 14) -> dict[str, int]:
        self.loans[title] = days
        return self.loans


@mcp_service(tool_name="late-fee", server_name="library")
def late_fee(days: int) -> str:
    return f"{days * 0.2:.2f}"
