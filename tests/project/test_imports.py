"""The layout of docs/architecture.md: imports point down its layers, indirect ones included, and folders stay small."""

import ast
import graphlib
from collections import Counter

import pytest

from support.world import ROOT

SOURCES = ("protocol", "common", "daemon", "bridge_mcp", "clients/python")
IO = ("asyncio", "socket", "subprocess", "sqlite3", "threading", "shutil", "os", "pathlib")
DAEMON_LAYERS = [
    ["app"],
    ["handlers"],
    ["features"],
    ["steps"],
    ["jobs"],
    ["agents"],
    ["workspaces"],
    ["server", "storage", "config"],
    ["system"],
]
REGISTRY_LAYERS = [
    ["project"],
    ["generate"],
    ["check"],
    ["collect"],
    ["schema"],
    ["source"],
    ["inputs"],
    ["records", "names"],
]
LAYERS = {"parley_daemon": DAEMON_LAYERS, "parley_registry": REGISTRY_LAYERS}


def source_files():
    files = {}
    for folder in SOURCES:
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            files[".".join(parts).removesuffix(".__init__")] = path
    return files


FILES = source_files()
TREES = {module: ast.parse(path.read_text("utf-8")) for module, path in FILES.items()}


def imports_of(module):
    """Yield what a module imports, also inside a function or only for the type checker."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level:
            assert ".injected." in module, f"{module} has a relative import"  # those run in a package of another name
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in FILES else node.module


GRAPH = {module: set(imports_of(module)) for module in FILES}


def is_in(module, *packages):
    return f"{module}.".startswith(tuple(f"{package}." for package in packages))


def chains(package, forbidden):
    """Return one chain of imports for each forbidden module that `package` imports, directly or not."""
    routes = {module: module for module in GRAPH if is_in(module, package)}
    assert routes, f"there is no {package}"
    pending = list(routes)
    for module in pending:
        for imported in GRAPH.get(module, set()) - routes.keys():
            routes[imported] = f"{routes[module]} -> {imported}"
            pending.append(imported)
    return [route for module, route in routes.items() if is_in(module, *forbidden)]


def daemon(*names):
    return [f"parley_daemon.{name}" for name in names]


def layer_rules():
    """Yield each part of a layered package, with the parts above it."""
    for package, layers in LAYERS.items():
        for depth, layer in enumerate(layers):
            above = [f"{package}.{name}" for higher in layers[:depth] for name in higher]
            yield from ((f"{package}.{name}", above) for name in layer)


JSON_RPC = ["parley_daemon.server", "parley_protocol.methods", "parley_protocol.envelope", "jsonrpcserver"]
RULES = [
    *layer_rules(),
    ("parley_protocol", ["parley", "parley_common", "parley_daemon", "parley_registry", "parley_mcp", *IO]),
    ("parley_common", ["parley", "parley_daemon", "parley_registry", "parley_mcp"]),
    ("parley_registry", ["parley", "parley_daemon", "parley_mcp", "asyncio", "subprocess"]),
    ("parley", ["parley_daemon", "parley_registry", "parley_mcp", "jsonrpcserver"]),
    ("parley_mcp", ["parley_daemon", "parley_registry", "jsonrpcserver", "mcp"]),
    ("parley_daemon", ["parley", "parley_mcp"]),
    ("parley_daemon.steps", ["parley_registry"]),
    ("parley_daemon.jobs", ["parley_registry"]),
    ("parley_daemon.agents", JSON_RPC),
    ("parley_daemon.jobs", JSON_RPC),
    ("parley_daemon.steps", JSON_RPC),
    ("parley_daemon.features", JSON_RPC),
    ("parley_daemon.features.registry", daemon("agents", "jobs")),
    ("parley_daemon.features.repl", daemon("agents", "jobs")),
    ("parley_daemon.agents.clis", daemon("agents.runners", "agents.catalog")),
    ("parley_daemon.agents.runners", daemon("agents.clis")),
]


@pytest.mark.parametrize(("package", "forbidden"), RULES, ids=[package for package, _ in RULES])
def test_a_package_imports_nothing_that_it_should_not_know(package, forbidden):
    assert chains(package, forbidden) == []


FEATURES = sorted({".".join(module.split(".")[:3]) for module in FILES if module.startswith("parley_daemon.features.")})


@pytest.mark.parametrize("feature", FEATURES)
def test_no_feature_imports_another(feature):
    assert chains(feature, [other for other in FEATURES if other != feature]) == []


def test_an_indirect_import_is_seen():
    (chain,) = chains("parley_daemon.handlers", ["parley_daemon.storage.writer"])
    assert chain.count("->") > 1


@pytest.mark.parametrize("package", LAYERS)
def test_a_layered_package_has_no_module_outside_its_layers(package):
    parts = [f"{package}.{name}" for layer in (["__main__"], *LAYERS[package]) for name in layer]
    assert [module for module in FILES if module.startswith(f"{package}.") and not is_in(module, *parts)] == []


def test_no_modules_import_each_other():
    """The client's `__init__` files are left out: they import their packages' modules lazily, to start quickly."""
    graph = {module: imported for module, imported in GRAPH.items() if module not in ("parley", "parley.cli")}
    assert list(graphlib.TopologicalSorter(graph).static_order())


MOST_LOOSE_MODULES = 16
LOOSE_MODULES = Counter(module.rpartition(".")[0] for module, path in FILES.items() if path.name != "__init__.py")
TOO_LARGE = {
    "parley_protocol": "programs import its modules by their released names, so they cannot be moved into folders",
}


def test_a_folder_has_at_most_about_fifteen_loose_modules():
    """Beyond that, a folder's listing no longer explains it, and its modules belong in subfolders."""
    too_large = {package for package, count in LOOSE_MODULES.items() if count > MOST_LOOSE_MODULES}
    assert too_large == TOO_LARGE.keys()


def test_every_public_class_has_a_docstring():
    classes = [(module, node) for module, tree in TREES.items() for node in tree.body if isinstance(node, ast.ClassDef)]
    bare = [f"{module}.{node.name}" for module, node in classes if node.name[0] != "_" and not ast.get_docstring(node)]
    assert bare == []
