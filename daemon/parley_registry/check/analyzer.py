"""Puts what the collectors found together into the context that templates read."""

import re
from functools import partial

from parley_protocol.registry import Handler, JinjaContext, Model, RegistryTool, Service
from parley_registry.check import published, schema_rules
from parley_registry.check.arguments import ToolArguments
from parley_registry.check.declared import DeclarationChecker
from parley_registry.check.instances import InstancePlanner
from parley_registry.collect.binding import Binder, Unbound
from parley_registry.collect.collector import CollectionState
from parley_registry.collect.models import ModelLookup
from parley_registry.inputs import CollectorContext
from parley_registry.names import identifiers, snake_case
from parley_registry.records import Function, Place, Schema, Severity, ToolDefinition
from parley_registry.schema.subschemas import without_private

_STAGE = "analyzer"


class ToolAnalyzer:
    """Checks each tool against its function, as the last stage. `bound` has the functions that were found, by tool."""

    def __init__(self, ctx: CollectorContext, state: CollectionState) -> None:
        self.bound: dict[str, Function] = {}
        self._state = state
        self._binder = Binder(ctx, state)
        self._models = ModelLookup(state.models)
        self._instances = InstancePlanner(ctx, state)
        self._declared = DeclarationChecker(state.index)

    def analyze(self) -> JinjaContext:
        """Check every tool, report what is wrong, and return the context for templates."""
        names = identifiers(list(self._state.tools))
        tools = [self._tool(each, names[each.name]) for each in self._state.tools.values()]
        self._report_functions_without_tool()
        self._instances.report_unused_factories()
        used = {each.model for tool in tools for each in tool.object_params.values()}
        used |= {each.model or "" for tool in tools for each in tool.internal_args.values()}
        used |= {each.item_model or "" for tool in tools for each in tool.params.values()}
        services: dict[str, Service] = {}
        for each in self._instances.by_name.values():
            key = f"{each.module}.{each.cls}" if each.cls in services else each.cls
            services[key] = Service(each.module, each.name)
        models = self._state.models
        return JinjaContext(
            server_name=self._state.server_name,
            tools=tools,
            services=dict(sorted(services.items())),
            param_types=sorted({model.name for key, model in models.items() if key in used}),
            modules=sorted({tool.handler.module for tool in tools if tool.handler.module}),
            internal_args={tool.name: tool.internal_args for tool in tools if tool.internal_args},
            handler_instances=sorted(self._instances.by_name.values(), key=lambda each: each.name),
            models={key: Model(each.name, each.module, each.schema or {}) for key, each in sorted(models.items())},
        )

    def _tool(self, tool: ToolDefinition, python_name: str) -> RegistryTool:
        self._check_name(tool)
        function = self._bind(tool)
        hidden = self._state.hidden.get(tool.name, {})
        schema = published.input_schema(tool, function, hidden)
        is_valid = self._check_schema(tool, without_private(schema), "inputSchema")
        arguments = ToolArguments(tool, function, self._models, partial(self._report, tool))
        arguments.analyze(schema, hidden, is_valid=is_valid)
        output_schema, wraps_result = published.output_schema(tool, function)
        if tool.output_schema and output_schema:
            self._check_schema(tool, output_schema, "outputSchema")
        handler = self._handler(tool, function)
        return RegistryTool(
            name=tool.name,
            tool_name=tool.name,
            python_name=python_name,
            server_name=self._state.server_name,
            description=tool.description,
            input_schema=without_private(schema),
            handler=handler,
            service_class=handler.cls,
            service_object=handler.instance,
            service_method=handler.method,
            mcp_service=handler.method or "",
            is_async=bool(function and function.is_async),
            params=arguments.params,
            object_params=arguments.object_params,
            call_params=arguments.call_params,
            internal_args=arguments.internal_args,
            title=tool.title,
            annotations=tool.annotations,
            output_schema=output_schema,
            wraps_result=wraps_result,
            is_static=bool(function and function.is_static),
            other_keys_except=arguments.other_keys_except,
        )

    def _check_name(self, tool: ToolDefinition) -> None:
        if tool.name != tool.name.strip():
            self._state.report(
                "tools", tool.place, f"the name {tool.name!r} starts or ends with white space", "warning"
            )
        elif not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", tool.name):
            message = "hosts may refuse this name. MCP advises up to 128 of A-Z, a-z, 0-9, `_`, `-` and `.`"
            self._report(tool, tool.place, message, "warning")

    def _bind(self, tool: ToolDefinition) -> Function | None:
        """Return the function that a tool calls. If there is none, report that, and return None."""
        try:
            function = self._binder.bind(tool, lambda message: self._report(tool, tool.place, message, "warning"))
        except Unbound as error:
            self._report(tool, tool.place, str(error))
            return None
        for message in self._declared.differences(tool.declared, function):
            self._report(tool, tool.place, message, "warning")
        self.bound[tool.name] = function
        return function

    def _check_schema(self, tool: ToolDefinition, schema: Schema, key: str) -> bool:
        """Report what is wrong with a schema, and return whether it can be used.

        The defaults of a derived tool are not checked, since they are the code's own.
        """
        faults = schema_rules.faults_of(schema, key)
        for fault in faults:
            self._report(tool, tool.place, fault)
        if not faults and not tool.is_derived:
            for message, severity in schema_rules.problems_of_defaults(schema):
                self._report(tool, tool.place, message, severity)
        return not faults

    def _handler(self, tool: ToolDefinition, function: Function | None) -> Handler:
        """Return how a server reaches the tool's function: its module, class, instance and method."""
        address = tool.address
        cls = function.class_name if function else address.class_name
        instance = None
        if not all(name.isidentifier() for name in filter(None, (address.instance, address.getter))):
            self._report(tool, tool.place, "`instance` and `getter` must be identifiers")  # templates put them in code
        elif cls and function:
            instance = self._instances.name_for(function, cls, address.instance)
        elif cls and cls.isidentifier():
            instance = address.instance or snake_case(cls)
        return Handler(
            cls=cls,
            instance=instance,
            module=function.module if function else address.module,
            method=function.name if function else address.method,
            getter=instance and (address.getter or f"get_{instance}_instance"),
        )

    def _report_functions_without_tool(self) -> None:
        """Warn of each function with `@mcp_service` that no tool calls.

        Nothing is said while a tool cannot be read or has no function, since that tool may be the one.
        """
        has_unread = any(each.collector == "tools" and each.severity == "error" for each in self._state.diagnostics)
        if has_unread or len(self.bound) < len(self._state.tools):
            return
        served = {(owner, each.name) for each in self.bound.values() for owner in (each.owner, *each.lineage)}
        for function in self._state.functions.values():
            is_served = any((owner, function.name) in served for owner in (function.owner, *function.lineage))
            if function.is_marked_for(self._state.server_name) and not function.is_inherited and not is_served:
                self._state.report(_STAGE, function.place, f"{function.title} has @mcp_service, but no tool", "warning")

    def _report(self, tool: ToolDefinition, place: Place, message: str, severity: Severity = "error") -> None:
        self._state.report(_STAGE, place, f"tool {tool.name!r}: {message}", severity)
