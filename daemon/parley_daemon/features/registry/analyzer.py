"""Puts what the other collectors found together into the context that templates read."""

import itertools
from typing import Any

from parley_daemon.features.registry.arguments import Arguments
from parley_daemon.features.registry.binding import Binder, Unbound, named_method
from parley_daemon.features.registry.collector import BaseCollector, Metadata, Severity
from parley_daemon.features.registry.inputs import CollectorContext
from parley_daemon.features.registry.models import Models
from parley_daemon.features.registry.names import identifiers, snake_case
from parley_protocol.registry import Diagnostic, Handler, HandlerInstance, JinjaContext, Model, RegistryTool, Service

BUILT_IN_TEMPLATE = "built-in template"
"""The `collector` of a warning that only that template cannot live with."""

_PRIVATE = ("baseModel", "targetParam")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_DATA = ("default", "enum", "const", "examples")


class ToolAnalyzerCollector(BaseCollector):
    """The last stage.

    Gives `{"context": JinjaContext}`.
    """

    name = "analyzer"

    def collect(self, ctx: CollectorContext) -> Metadata:
        found = self.run.found
        self._binder = Binder(ctx, self.run)
        self._models = Models(found["models"])
        self._instances: dict[str, HandlerInstance] = {}
        names = identifiers(list(found["tools"]))
        tools = [self._tool(ctx.server_name, name, names[name], entry) for name, entry in found["tools"].items()]
        instances = sorted(self._instances.values(), key=lambda each: each.name)
        used = {each.model for tool in tools for each in tool.object_params.values()}
        used |= {each.model or "" for tool in tools for each in tool.internal_args.values()}
        used |= {each.item_model or "" for tool in tools for each in tool.params.values()}
        services: dict[str, Service] = {}
        for each in self._instances.values():
            services[f"{each.module}.{each.cls}" if each.cls in services else each.cls] = Service(
                each.module, each.name
            )
        context = JinjaContext(
            server_name=ctx.server_name,
            tools=tools,
            services=dict(sorted(services.items())),
            param_types=sorted({model["name"] for key, model in found["models"].items() if key in used}),
            modules=sorted({tool.handler.module for tool in tools if tool.handler.module}),
            internal_args={tool.name: tool.internal_args for tool in tools if tool.internal_args},
            handler_instances=instances,
            models={key: Model(m["name"], m["module"], m["schema"]) for key, m in sorted(found["models"].items())},
        )
        return {"context": context}

    def collect_minimal(self, ctx: CollectorContext) -> Metadata:
        return {"context": JinjaContext(ctx.server_name)}

    def validate(self, metadata: Metadata) -> bool:
        """A template puts these names into code as they are."""
        bad = [
            tool
            for tool in metadata["context"].tools
            if not all(name.isidentifier() for name in filter(None, (tool.handler.instance, tool.handler.getter)))
        ]
        for tool in bad:
            self.report(
                self.run.found["tools"][tool.name], f"tool {tool.name!r}: `instance` and `getter` must be identifiers"
            )
            tool.handler.instance = tool.handler.getter = tool.service_object = None
        return not bad

    def _tool(self, server: str, name: str, python_name: str, entry: Metadata) -> RegistryTool:
        def report(place: Metadata, message: str, severity: Severity = "error") -> None:
            self.report(place, f"tool {name!r}: {message}", severity)

        definition = entry["definition"]
        function = None
        try:
            function = self._binder.bind(name, definition, lambda message: report(entry, message, "warning"))
        except Unbound as error:
            report(entry, str(error))
        if function and function.get("constructor_needs"):
            needs = ", ".join(function["constructor_needs"])
            message = f"tool {name!r}: {function['class']}() needs {needs}, which the built-in template cannot give"
            self.run.diagnostics.append(Diagnostic(entry["file"], entry["line"], "warning", message, BUILT_IN_TEMPLATE))
        hidden = self.run.found["internal_args"].get(name, {})
        schema = definition.get("inputSchema", {})
        arguments = Arguments(entry, function, self._models, report)
        arguments.take(schema, hidden)
        handler = self._handler(definition, function)
        return RegistryTool(
            name=name,
            tool_name=name,
            python_name=python_name,
            server_name=server,
            description=str(definition.get("description") or ""),
            input_schema=_published(schema, hidden),
            handler=handler,
            service_class=handler.cls,
            service_object=handler.instance,
            service_method=handler.method,
            mcp_service=handler.method or "",
            is_async=bool(function and function["is_async"]),
            params=arguments.params,
            object_params=arguments.object_params,
            call_params=arguments.call_params,
            internal_args=arguments.internal_args,
        )

    def _handler(self, definition: dict[str, Any], function: Metadata | None) -> Handler:
        given = definition.get("handler") or {}
        source = function or {**given, "method": named_method(definition)}
        cls = source.get("class")
        module = source.get("module")
        instance = None
        if cls:
            instance = self._instance(given.get("instance") or snake_case(cls), cls, module)
        getter = instance and (given.get("getter") or f"get_{instance}_instance")
        return Handler(cls=cls, instance=instance, module=module, method=source["method"], getter=getter)

    def _instance(self, wanted: str, cls: str, module: str | None) -> str:
        """Two classes may have one name, or names that differ only in case."""
        longer = f"{snake_case(str(module).replace('.', '_'))}_{wanted}"
        for name in itertools.chain((wanted, longer), (f"{longer}_{number}" for number in itertools.count(2))):
            ours = HandlerInstance(name, cls, module or "")
            if module is None or self._instances.setdefault(name, ours) == ours:
                break
        return name


def _published(schema: dict[str, Any], hidden: Metadata) -> dict[str, Any]:
    public = {"type": "object", **_without_private(schema)}
    public["properties"] = {name: each for name, each in public.get("properties", {}).items() if name not in hidden}
    if "required" in public:
        public["required"] = [name for name in public["required"] if str(name) not in hidden]
    return public


def _without_private(schema: Any) -> Any:
    """A property may itself be named `baseModel`, and so may a key in a default."""
    if isinstance(schema, list):
        return list(map(_without_private, schema))
    if not isinstance(schema, dict):
        return schema
    public = {}
    for key, value in schema.items():
        if key in _SCHEMAS_BY_NAME and isinstance(value, dict):
            public[key] = {name: _without_private(each) for name, each in value.items()}
        elif key not in _PRIVATE:
            public[key] = value if key in _DATA else _without_private(value)
    return public
