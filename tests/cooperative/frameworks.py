"""One agent with one tool, in each real framework. Imports wait, since they take seconds."""

import asyncio

import pytest


def _openai_agent(search):
    from agents import Agent, OpenAIChatCompletionsModel, function_tool
    from openai import AsyncOpenAI

    client = AsyncOpenAI()
    model = OpenAIChatCompletionsModel("stand-in", client)
    return client, Agent(name="looper", model=model, tools=[function_tool(search)])


def openai_agents(search, guard, streamed=False):
    from agents import Runner

    from spendgate.adapters.openai_agents import GuardHooks

    async def main():
        client, agent = _openai_agent(search)
        async with client:
            if not streamed:
                await Runner.run(agent, "Find it.", hooks=GuardHooks(guard))
                return
            result = Runner.run_streamed(agent, "Find it.", hooks=GuardHooks(guard))
            async for _ in result.stream_events():
                pass

    asyncio.run(main())


def openai_agents_streamed(search, guard):
    openai_agents(search, guard, streamed=True)


def _graph(search):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from langgraph.types import RetryPolicy

    llm = ChatOpenAI(model="stand-in").bind_tools([search])
    graph = StateGraph(MessagesState)
    # Both settings would swallow a stop that was an ordinary exception.
    retry = RetryPolicy(retry_on=Exception)
    graph.add_node("model", lambda s: {"messages": llm.invoke(s["messages"])}, retry_policy=retry)
    graph.add_node("tools", ToolNode([search], handle_tool_errors=True))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile()


def langgraph(search, guard):
    from spendgate.adapters.langgraph import GuardCallbacks

    _graph(search).invoke({"messages": ["Find it."]}, {"callbacks": [GuardCallbacks(guard)]})


def langgraph_async(search, guard):
    from spendgate.adapters.langgraph import GuardCallbacks

    config = {"callbacks": [GuardCallbacks(guard)]}
    asyncio.run(_graph(search).ainvoke({"messages": ["Find it."]}, config))


def claude_agent(search, guard, tool_name="search"):
    sdk = pytest.importorskip("claude_agent_sdk")
    from spendgate.adapters.claude_agent import guard_hooks

    @sdk.tool(tool_name, search.__doc__, {"query": str})
    async def tool(arguments):
        return {"content": [{"type": "text", "text": search(**arguments)}]}

    async def main():
        options = sdk.ClaudeAgentOptions(
            tools=[],
            mcp_servers={"local": sdk.create_sdk_mcp_server("local", tools=[tool])},
            allowed_tools=["mcp__local__search"],
            setting_sources=[],
            hooks=guard_hooks(guard),
        )
        async for _ in sdk.query(prompt="Find it.", options=options):
            pass

    asyncio.run(main())
    guard.check()


IN_PROCESS = [openai_agents, openai_agents_streamed, langgraph, langgraph_async]
EVERY = [*IN_PROCESS, claude_agent]
