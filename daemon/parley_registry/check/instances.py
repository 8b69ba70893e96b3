"""The instances that a server makes: their names, and where their constructors' arguments come from."""

import ast
import itertools
import re

from parley_protocol.errors import did_you_mean
from parley_protocol.registry import Factory, HandlerInstance
from parley_registry.collect.collector import CollectionState
from parley_registry.inputs import CollectorContext
from parley_registry.names import is_name, snake_case
from parley_registry.records import Function
from parley_registry.schema.signatures import parameters_of
from parley_registry.source.classes import decorators_of
from parley_registry.source.index import Definition, FunctionNode

BUILT_IN_TEMPLATE_STAGE = "built-in template"
"""The `collector` of a diagnostic that applies only to the built-in template, and not to a user's own."""


class InstancePlanner:
    """Gives each class one instance, or one for each name that tools give it."""

    def __init__(self, ctx: CollectorContext, state: CollectionState) -> None:
        self._ctx = ctx
        self._state = state
        self._factories = dict(ctx.factories)
        self._planned: set[str] = set()
        self.by_name: dict[str, HandlerInstance] = {}

    def name_for(self, function: Function, cls: str, wanted: str | None) -> str:
        """Return the name of the instance that a method is called on, and plan that instance if it is new.

        If another class has taken the name, the module's name is put before it.
        """
        wanted = wanted or snake_case(cls)
        longer = f"{snake_case(function.module.replace('.', '_'))}_{wanted}"
        for name in itertools.chain((wanted, longer), (f"{longer}_{number}" for number in itertools.count(2))):
            instance = self.by_name.setdefault(name, HandlerInstance(name, cls, function.module))
            if (instance.cls, instance.module) == (cls, function.module):
                break
        if not function.is_static and name not in self._planned:
            self._planned.add(name)
            self._plan_construction(instance, function)
        return name

    def report_unused_factories(self) -> None:
        classes = {each.cls for each in self.by_name.values()}
        for cls in sorted(self._factories.keys() - classes):
            message = f"there is a factory for {cls!r}, but no tool calls such a class.{did_you_mean(cls, classes)}"
            self._state.report("analyzer", self._ctx.place, message, "warning")

    def _plan_construction(self, instance: HandlerInstance, function: Function) -> None:
        """Decide how an instance is made: by a factory, or with arguments from the environment.

        Report it if it cannot be.
        """
        cls = instance.cls
        cure = f"name a function that makes one: --factory {cls}=module:function"
        needs = function.constructor_needs
        objects = [key for key, each in needs.items() if each.unknown or not each.by_keyword]
        if cls in self._factories:
            instance.factory = self._factory(self._factories[cls], function)
        elif function.is_abstract:
            self._state.report(BUILT_IN_TEMPLATE_STAGE, function.place, f"{cls} is abstract, so {cure}")
        elif objects:
            message = f"{cls}() needs {', '.join(objects)}, which the environment cannot give, so {cure}"
            self._state.report(BUILT_IN_TEMPLATE_STAGE, function.place, message)
        elif needs:
            instance.environment = {key: re.sub(r"\W", "_", f"{instance.name}_{key}").upper() for key in needs}
            variables = ", ".join(instance.environment.values())
            message = f"{cls}() needs {', '.join(needs)}. Set {variables} for the server, or {cure}"
            self._state.report(BUILT_IN_TEMPLATE_STAGE, function.place, message, "warning")

    def _factory(self, reference: str, function: Function) -> Factory | None:
        """Return the factory that "module:function" names. If it cannot be used, report why, and return None."""
        dotted, _, name = reference.partition(":")
        module = self._state.index.find(dotted)
        if module is None or not all(map(is_name, (*module.name.split("."), *name.split(".")))):
            fault = f"is not written as module:function, with a module in {self._ctx.scan_dir}"
        else:
            fault = self._fault_of(self._state.index.resolve(module, ast.Name(name.partition(".")[0])), name)
            if not fault:
                return Factory(module.name, name)
        self._state.report("analyzer", function.place, f"the factory {reference!r} {fault}")
        return None

    def _fault_of(self, found: Definition | str, name: str) -> str:
        """Return why a factory cannot be used, or "" if it can.

        `found` is the function, or for `Class.method` the class.
        """
        if isinstance(found, str):
            return "does not exist"
        node: ast.AST | None = found.node
        if method := name.partition(".")[2]:
            node = next((each for each in found.body if isinstance(each, FunctionNode) and each.name == method), None)
        if not isinstance(node, ast.FunctionDef):
            return "is async, and must not be" if isinstance(node, ast.AsyncFunctionDef) else "is no function"
        is_bound = "classmethod" in decorators_of(self._state.index, found.module, node)
        needs = [argument.arg for argument, default in parameters_of(node)[is_bound:] if default is None]
        return f"needs {', '.join(needs)}, and must take no arguments" if needs else ""
