"""The hooks by which LangChain and LangGraph call the guard."""

import functools
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.prebuilt import ToolNode
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.runtime import Runtime, get_runtime

from .._adapter import Plan, Step, arun, method, run
from ..errors import InputError
from ..guard import Guard
from ._conversation import Conversation, ScopeOf, has_checkpointer
from ._questions import settle_questions
from ._stamps import digest_of
from ._tools import ToolUse

_log = logging.getLogger("memsieve")

_Update = dict[str, Any] | None


class GuardMiddleware(AgentMiddleware[Any, Any, Any]):
    """Observes an agent's messages and tool results, has its saves attributed, and checks its calls of `tools`.

    List it first among the agent's middleware, and give the agent's store the same guard. `scope` is a function from
    a run's config to the name of its user, within which a confirmed value is not asked about again. By default each
    conversation is a scope of its own.
    """

    def __init__(self, guard: Guard, *, tools: Iterable[str], scope: ScopeOf | None = None) -> None:
        if not isinstance(guard, Guard):
            raise TypeError(f"the first argument must be a memsieve.Guard, not `{type(guard).__name__}`")
        checked = frozenset(tools)
        if isinstance(tools, str) or not all(isinstance(name, str) for name in checked):
            raise TypeError("`tools` must be a list of the names of the tools to check")
        if not (scope is None or callable(scope)):
            raise TypeError("`scope` must be a function of the run's config")
        super().__init__()
        self.guard = guard
        self._checked = checked
        self._scope_of = scope
        self._has_compared_names = False

    # The history is observed before any other middleware can summarise it away.
    def before_agent(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return self.before_model(state, runtime)

    async def abefore_agent(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return await self.abefore_model(state, runtime)

    def before_model(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return run(self._before_model(state, runtime))

    async def abefore_model(self, state: Any, runtime: Runtime[Any]) -> _Update:
        return await arun(self._before_model(state, runtime))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return run(self._call_model(request, handler))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await arun(self._call_model(request, handler))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return run(self._call_tool(request, handler))

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        return await arun(self._call_tool(request, handler))

    def node(self) -> Runnable[Any, _Update]:
        """For a graph of your own: the node through which every path to the model must lead."""

        def observe(state: Any) -> _Update:
            return self.before_model(state, get_runtime())

        async def aobserve(state: Any) -> _Update:
            return await self.abefore_model(state, get_runtime())

        return RunnableLambda(observe, aobserve, name="memsieve")

    def tool_node(self, tools: Sequence[BaseTool | Callable[..., Any]], **options: Any) -> ToolNode:
        """For a graph of your own: a `ToolNode` whose calls go through the guard."""

        def wrap(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
            return run(self._call_tool(request, handler, may_share_task=True))

        async def awrap(request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
            return await arun(self._call_tool(request, handler, may_share_task=True))

        return ToolNode(tools, wrap_tool_call=wrap, awrap_tool_call=awrap, **options)

    def attributed(self, step: Runnable[Any, Any] | Callable[..., Any]) -> Runnable[Any, Any]:
        """Wraps what takes `{"messages": …}` and uses the memory outside a tool: a node, or LangMem's store manager.

        Its reads and writes then belong to the conversation of those messages.
        """
        runnable = step if isinstance(step, Runnable) else RunnableLambda(step)

        def invoke(state: Any, config: RunnableConfig) -> Any:
            return run(self._invoke(runnable, state, config))

        async def ainvoke(state: Any, config: RunnableConfig) -> Any:
            return await arun(self._invoke(runnable, state, config))

        wrapper = RunnableLambda(invoke, ainvoke, name=runnable.get_name())
        if hasattr(runnable, "namespace"):
            # LangMem's `ReflectionExecutor` asks for it.
            vars(wrapper)["namespace"] = runnable.namespace
        return wrapper

    def _conversation(self, config: RunnableConfig, messages: Sequence[BaseMessage]) -> Conversation:
        return Conversation.of(self.guard, self._scope_of, config, messages)

    def _before_model(self, state: Any, runtime: Runtime[Any]) -> Plan[_Update]:
        config = get_config()
        messages = _messages_in(state)
        if not all(message.id for message in messages):
            raise InputError("the state's `messages` need the reducer `add_messages`, so that one can be replaced")
        conversation = self._conversation(config, messages)
        updates = []
        if has_checkpointer(config):
            updates += yield from settle_questions(conversation, messages, runtime.store)
        updates += (yield from conversation.observe_history(messages)).values()
        return {"messages": updates} if updates else None

    def _call_model(self, request: ModelRequest[Any], handler: Callable[..., Any]) -> Plan[ModelResponse[Any]]:
        self._compare_names(tool.name for tool in request.tools if isinstance(tool, BaseTool))
        messages = _messages_in(request.state)
        conversation = self._conversation(get_config(), messages)
        prompt = digest_of(request.system_message) if request.system_message else None
        observed_prompts = {stamp.prompt for stamp in map(conversation.own_stamp, messages) if stamp}
        if request.system_message and prompt not in observed_prompts:
            yield from conversation.observe_message(request.system_message)
        # Later middleware may put memories into the prompt, and the conversation must know of them.
        with conversation.labels():
            response: ModelResponse[Any] = yield _step(handler, request)
        result = []
        for message in response.result:
            result.append((yield from conversation.observe_message(message, prompt)))
        return ModelResponse(result, response.structured_response)

    def _call_tool(
        self, request: ToolCallRequest, handler: Callable[..., Any], may_share_task: bool = False
    ) -> Plan[Any]:
        self._compare_names(tool.name for tool in request.runtime.tools)
        config = request.runtime.config
        messages = _messages_in(request.state)
        conversation = self._conversation(config, messages)
        yield from conversation.observe_history(messages)
        use = ToolUse(conversation, request.tool_call, _step(handler, request), messages)
        if request.tool_call["name"] not in self._checked:
            return (yield from use.run())
        # LangGraph runs a whole task again on resume, and gives out its answers in order. With other calls in the
        # same task, an interrupt would repeat them, and one of them could get this call's yes.
        is_alone = _is_only_call(messages) or (_is_sent(config) and not may_share_task)
        return (yield from use.check_and_run(may_interrupt=is_alone and has_checkpointer(config)))

    def _invoke(self, runnable: Runnable[Any, Any], state: Any, config: RunnableConfig) -> Plan[Any]:
        messages = _messages_in(state)
        conversation = self._conversation(config, messages)
        yield from conversation.observe_history(messages)
        with conversation.labels():
            return (yield method(runnable, "invoke", state, config))

    def _compare_names(self, known: Iterable[str]) -> None:
        """A misspelt name would leave its tool unchecked. It is no error, since tools may be added as the agent runs."""
        if not self._has_compared_names:
            self._has_compared_names = True
            for name in sorted(self._checked.difference(known)):
                _log.warning("the agent has no tool %r to check", name)


def _messages_in(state: Any) -> list[BaseMessage]:
    if isinstance(state, list):
        return convert_to_messages(state)
    messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    if messages is None:
        raise InputError("the state must keep the conversation under `messages`")
    return convert_to_messages(messages)


def _step(handler: Callable[..., Any], request: object) -> Step:
    """A handler is `async` just when its hook is."""
    call = functools.partial(handler, request)
    return Step(call, call)


def _is_only_call(messages: Sequence[BaseMessage]) -> bool:
    latest = next((message for message in reversed(messages) if isinstance(message, AIMessage)), None)
    return latest is not None and len(latest.tool_calls) == 1


def _is_sent(config: RunnableConfig) -> bool:
    """`create_agent` sends each call to a task of its own."""
    return "__pregel_push" in config.get("metadata", {}).get("langgraph_triggers", ())
