"""An agent that calls its one tool for as long as the model asks. It knows nothing of Spendgate."""

import sys


def look() -> str:
    """Look again."""
    print("looked", flush=True)
    return "Nothing yet."


def openai_agents():
    from agents import Agent, Runner, function_tool

    agent = Agent(name="looper", model="stand-in", tools=[function_tool(look)])
    Runner.run_sync(agent, "Find it.", max_turns=50)


def langgraph():
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="stand-in").bind_tools([look])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([look]))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    graph.compile().invoke({"messages": ["Find it."]}, {"recursion_limit": 100})


if __name__ == "__main__":
    {"openai_agents": openai_agents, "langgraph": langgraph}[sys.argv[1]]()
