""".venv/bin/python benchmarks/registry.py: the registry on a large generated project."""

import ast
import time

from harness import Figure, fresh_world, medians, report

from support.world import write

METHOD = '''
    {decorator}
    async def op_{n}_{m}(self, where: Optional[Filter{k}] = None, top: int = 10, name: str = "") -> dict:
        """Look something up, and count it."""
        rows = [row for row in self.rows if where is None or row["name"] == where.name]
        totals = {{}}
        for row in rows[:top]:
            if name and not row["name"].startswith(name):
                continue
            totals[row["name"]] = totals.get(row["name"], 0) + row["size"] * {m}
        return {{"rows": len(rows), "totals": totals, "summary": f"{{len(totals)}} of {{top}}"}}
'''


def make_project(folder, files):
    """Write a project of that many Python files. A quarter have a tool, and each has a class with eight methods."""
    models = "".join(f"class Filter{k}(BaseModel):\n    name: str = ''\n" for k in range(20))
    write(folder / "src/shapes.py", f"from pydantic import BaseModel\n{models}")
    tools = []
    for n in range(files):
        decorators = [f'@mcp_service(tool_name="tool_{n}")' if m == 0 == n % 4 else "" for m in range(8)]
        methods = "".join(METHOD.format(decorator=each, n=n, m=m, k=n % 20) for m, each in enumerate(decorators))
        head = f"from typing import Optional\nfrom parley import mcp_service\nfrom shapes import Filter{n % 20}\n"
        write(folder / f"src/part{n // 50}/service{n}.py", f"{head}class Service{n}:{methods}")
        if n % 4 == 0:
            tools.append({"name": f"tool_{n}", "inputSchema": {"properties": {"where": {"type": "object"}, "top": {}}}})
    write(folder / "tools.py", f"MCP_TOOLS = {tools!r}")
    return {"server_name": "big", "tools": f"{folder}/tools.py", "scan_dir": f"{folder}/src"}


def measure():
    def collect(params, tools, **more):
        result = raw.result("registry.context", params | more)
        assert len(result["context"]["tools"]) == tools
        assert result["diagnostics"] == []

    def parse_all():
        for path in (world.root / "large").rglob("*.py"):
            ast.parse(path.read_bytes())

    with fresh_world() as world:
        small = make_project(world.root / "small", 200)
        large = make_project(world.root / "large", 2000)
        raw = world.raw().shake_hands(capabilities=["registry"])
        time.sleep(2)  # a file written this recently is compared by its content every time
        bare, tenth, cold, repeat = medians(
            5,
            parse_all,
            lambda: collect(small, 50, cache=False),
            lambda: collect(large, 500, cache=False),
            lambda: collect(large, 500),
        )
    yield Figure(
        "A cold run on 2,000 files and 500 tools",
        f"{cold:.2f} s",
        f"`ast.parse`: {bare:.2f} s",
        cold / bare,
        "at most",
        1.5,
    )
    yield Figure("A repeat", f"{repeat:.3f} s", f"cold: {cold:.2f} s", repeat / cold, "at most", 0.1)
    yield Figure("Ten times the input", f"{cold:.2f} s", f"200 files: {tenth:.2f} s", cold / tenth, "at most", 12)


if __name__ == "__main__":
    report(list(measure()))
