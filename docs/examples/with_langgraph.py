"""hippo in LangGraph: python with_langgraph.py VAULT "a message" """

import sys

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from hippo import Memory

with Memory(sys.argv[1], agent="concierge") as memory:
    tools = memory.tools(user="ada")
    model = ChatOpenAI(model="gpt-4.1-mini").bind_tools(tools)

    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")

    message = sys.argv[2]
    system_prompt = memory.before(message, "You are a helpful concierge.", user="ada")
    reply = graph.compile().invoke({"messages": [("system", system_prompt), ("user", message)]})["messages"][-1].content
    memory.after(message, reply, user="ada")
    print(reply)
