"""A Browser Use agent. All that it knows of Tabtrace is the browser's address."""

import asyncio
import os
import sys

from browser_use import Agent, Browser, ChatOpenAI


async def main():
    model = ChatOpenAI(model="scripted", base_url=os.environ["MODEL_URL"], api_key=os.environ["MODEL_KEY"])
    browser = Browser(cdp_url=os.environ["TABTRACE_CDP_URL"])
    agent = Agent(task=sys.argv[1], llm=model, browser=browser, use_judge=False)
    history = await agent.run(max_steps=30)
    sys.exit(0 if history.is_successful() else 1)


asyncio.run(main())
