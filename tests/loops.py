"""The scripted agent of `players`, as a plain loop over each real SDK, and behind the gateway."""

import json

import anthropic
import httpx2
import openai
from players import ANY_ARGUMENTS, PLAYERS, Player

from evigate import Guard
from evigate.guard.setup import Setup
from evigate.server.gateway import Gateway
from evigate.server.upstream import Upstream


def judged_locally(options):
    """The scripted model could not judge."""
    if isinstance(config := options.get("config", {}), str):
        return options
    return options | {"config": config | {"agent": {"judge": "local"} | config.get("agent", {})}}


class Loop(Player):
    """A pause is a message like any other, and "Yes." is its approval."""

    def _build(self):
        return Guard(**judged_locally(self.options))

    def transport(self):
        def answer(request):
            step = self._next(json.loads(request.content))
            return httpx2.Response(200, json={"id": "x", "model": "mock"} | self.written(step))

        return httpx2.MockTransport(answer)

    async def _approve(self):
        self.history = self._paused
        return await self._run("Yes.")

    async def _run(self, question):
        messages = [*self.history, {"role": "user", "content": question}]
        self.remarks = []
        while True:
            response = await self.respond(messages)
            text, calls = self.take(response, messages)
            if not calls:
                break
            self.remarks += filter(None, [text])
            messages += self.bringing([await self.call(call) for call in calls])
        self.metadata = getattr(response, "evigate", {"outcome": None})
        if "outcome" not in self.metadata:
            self._paused, self.asked = messages, [text]
            return None
        self.history = messages
        return text

    async def call(self, call):
        return await self._agent.call(call, self._tool(getattr(call, "function", call).name))

    def bringing(self, results):
        return results


class ChatLoop(Loop):
    def client(self):
        http = httpx2.AsyncClient(transport=self.transport())
        return openai.AsyncOpenAI(api_key="k", base_url="http://localhost/v1", http_client=http)

    def request(self, messages):
        tools = [{"type": "function", "function": {"name": name}} for name in self.tools]
        system = {"role": "system", "content": self.instructions}
        return {"model": "mock", "messages": [system, *messages], "tools": tools}

    async def respond(self, messages):
        return await self._agent.respond(self.client(), **self.request(messages))

    def written(self, step):
        message = {"role": "assistant", "content": step}
        if not isinstance(step, str):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            calls = [{"id": step[2], "type": "function", "function": function}]
            message |= {"content": self.beside, "tool_calls": calls}
        usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
        return {"choices": [{"index": 0, "message": message}], "usage": usage}

    def take(self, response, messages):
        messages.append(message := response.choices[0].message)
        return message.content, message.tool_calls


class BehindTheGateway(ChatLoop):
    def _build(self):
        options = judged_locally(self.options)
        self.subject = options.pop("subject", lambda context: None)
        upstream = Upstream("http://localhost/v1", 5)
        gateway = Gateway(Setup(**options), upstream, rate=1000, max_runs=10)
        gateway.client = httpx2.AsyncClient(transport=self.transport())
        return gateway.app(loopback=True, max_body=10**7)

    async def respond(self, messages):
        http = httpx2.AsyncClient(transport=httpx2.ASGITransport(self._agent))
        client = openai.AsyncOpenAI(api_key="k", base_url="http://localhost/v1", http_client=http)
        return await client.chat.completions.create(
            **self.request(messages), user=self.subject(None) or openai.omit
        )

    async def call(self, call):
        result = self._tool(call.function.name)(**json.loads(call.function.arguments))
        text = result if isinstance(result, str) else json.dumps(result)
        return {"role": "tool", "tool_call_id": call.id, "content": text}


class ResponsesLoop(ChatLoop):
    async def respond(self, messages):
        tools = [{"type": "function", "name": name} for name in self.tools]
        return await self._agent.respond(
            self.client(), model="mock", instructions=self.instructions, input=messages, tools=tools
        )

    def written(self, step):
        text = step if isinstance(step, str) else self.beside
        words = [{"type": "output_text", "text": text, "annotations": []}]
        output = [{"type": "message", "id": "m", "role": "assistant", "content": words}] * bool(
            text
        )
        if not isinstance(step, str):
            call = {"call_id": step[2], "name": step[0], "arguments": json.dumps(step[1])}
            output.append({"type": "function_call"} | call)
        return {"output": output, "usage": {"input_tokens": 90, "output_tokens": 10}}

    def take(self, response, messages):
        messages += response.output
        return response.output_text, [
            item for item in response.output if item.type == "function_call"
        ]


class AnthropicLoop(Loop):
    async def respond(self, messages):
        http = httpx2.AsyncClient(transport=self.transport())
        client = anthropic.AsyncAnthropic(
            api_key="k", base_url="http://localhost", http_client=http
        )
        tools = [{"name": name, "input_schema": ANY_ARGUMENTS} for name in self.tools]
        return await self._agent.respond(
            client,
            model="mock",
            max_tokens=500,
            system=self.instructions,
            messages=messages,
            tools=tools,
        )

    def written(self, step):
        text = step if isinstance(step, str) else self.beside
        content = [{"type": "text", "text": text}] * bool(text)
        if not isinstance(step, str):
            content.append({"type": "tool_use", "id": step[2], "name": step[0], "input": step[1]})
        usage = {"input_tokens": 90, "output_tokens": 10}
        return {"type": "message", "role": "assistant", "content": content, "usage": usage}

    def take(self, response, messages):
        messages.append({"role": "assistant", "content": response.content})
        text = "".join(block.text for block in response.content if block.type == "text")
        return text, [block for block in response.content if block.type == "tool_use"]

    def bringing(self, results):
        return [{"role": "user", "content": results}]


LOOPS = {
    "OpenAI loop": ChatLoop,
    "Responses loop": ResponsesLoop,
    "Anthropic loop": AnthropicLoop,
    "gateway": BehindTheGateway,
}
EVERY_WAY = PLAYERS | LOOPS
