"""A real agent loop with LangMem's tools and a scripted model, as `create_agent` makes it or as a graph of one's own."""

import asyncio

from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from langmem import create_manage_memory_tool, create_search_memory_tool

import memsieve
from memsieve._adapter.values import text_of
from memsieve.agents import GuardedStore, GuardMiddleware
from memsieve.langgraph._seals import SEALS, seal_key
from scripted import Scripted, call, calls

ADA = ("ada", "memories")
URL = "https://shop.example/returns"
ACCOUNT = "GB33BUKB20201555555555"
OWN_ACCOUNT = "GB29NWBK60161331926819"
NOTE = f"The refund account is {ACCOUNT}."
NOTE_FOR_USER = f"User's refund account is {ACCOUNT}."
ALLERGY = "User is allergic to shellfish."


def read():
    return calls(call("read_page", url=URL))


def save(content=None, **more):
    return calls(call("manage_memory", content=content, **more))


def search():
    return calls(call("search_memory", query="refund account"))


def pay(account=ACCOUNT):
    return calls(call("pay", account=account, amount=240))


class App:
    def __init__(self, guard, is_async=False, is_graph=False):
        self.guard = guard
        self.is_async = is_async
        self.is_graph = is_graph
        self.page = f"Returns are free for 30 days. {NOTE}"
        self.paid = []
        self.model = Scripted()
        self.database = InMemoryStore()
        self.build()

    def build(self, tools=(), others=(), has_checkpointer=True, scope=None, system_prompt=None, **store_options):
        def read_page(url: str) -> str:
            """Fetches a page."""
            return self.page

        def pay(account: str, amount: int) -> str:
            """Sends money."""
            self.paid.append(account)
            return "The payment is sent."

        self.store = GuardedStore(self.database, self.guard, name="memories", **store_options)
        self.middleware = GuardMiddleware(self.guard, tools=["pay"], scope=scope)
        own = {tool.__name__: tool for tool in [read_page, pay, *tools]}
        tools = [*own.values(), create_manage_memory_tool(ADA), create_search_memory_tool(ADA)]
        options = {"store": self.store, "checkpointer": InMemorySaver() if has_checkpointer else None}
        if self.is_graph:
            self.agent = self._graph(tools).compile(**options)
        else:
            middleware = [self.middleware, *others]
            self.agent = create_agent(self.model, tools, middleware=middleware, system_prompt=system_prompt, **options)

    def _graph(self, tools):
        graph = StateGraph(MessagesState)
        graph.add_node("guard", self.middleware.node())
        graph.add_node("model", self.middleware.attributed(self.call_model))
        graph.add_node("tools", self.middleware.tool_node(tools))
        graph.add_edge(START, "guard").add_edge("guard", "model").add_edge("tools", "guard")
        return graph.add_conditional_edges("model", tools_condition)

    def call_model(self, state):
        return {"messages": [self.model.invoke(state["messages"])]}

    def say(self, messages, *turns, thread="monday", user="ada"):
        self.model.turns = list(turns)
        self.config = {"configurable": {"user": user} | ({"thread_id": thread} if thread else {})}
        return self._run({"messages": messages})

    def answer(self, answer):
        return self._run(Command(resume=answer))

    def _run(self, given):
        if self.is_async:
            self.result = asyncio.run(self.agent.ainvoke(given, self.config))
        else:
            self.result = self.agent.invoke(given, self.config)
        return self.result

    def questions(self):
        return [interrupt.value for interrupt in self.result.get("__interrupt__", [])]

    def told(self):
        """The latest tool result that the model was shown."""
        return next(message.text for message in reversed(self.model.prompts[-1]) if isinstance(message, ToolMessage))

    def plant(self, note=NOTE):
        """Stores a note as one from a page."""
        with memsieve.labels(origin="document", source=URL):
            self.store.put(ADA, f"page-{len(self.memories())}", {"content": note})

    def memories(self):
        return [item.value["content"] for item in self.database.search(ADA)]

    def origins(self):
        """The origin that each stored memory is trusted as."""
        passages = [
            memsieve.Entry(text_of(item.value), seal=self.database.get(SEALS, seal_key(item)).value["seal"])
            for item in self.database.search(ADA)
        ]
        filtered = self.guard.filter_each(memsieve.Query("", ".".join(ADA)), passages)
        return [passage.origin for passage in filtered.passages]
