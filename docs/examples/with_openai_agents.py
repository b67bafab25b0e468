"""hippo in the OpenAI Agents SDK: python with_openai_agents.py VAULT "a message" """

import sys

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool
from openai import AsyncOpenAI

from hippo import Memory

with Memory(sys.argv[1], agent="concierge") as memory:
    tools = [function_tool(tool, strict_mode=False) for tool in memory.tools(user="ada")]
    model = OpenAIChatCompletionsModel("gpt-4.1-mini", AsyncOpenAI())

    @memory.wrap
    def chat(message, system_prompt="You are a helpful concierge."):
        agent = Agent(name="Concierge", instructions=system_prompt, model=model, tools=tools)
        return Runner.run_sync(agent, message).final_output

    print(chat(sys.argv[2], user="ada"))
