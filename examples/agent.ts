// An agent loop over REST: the model gets every tool's declaration, and one function that runs a script.
// That suits a small catalog. For a large one, use the MCP tools as agent.py does. It needs Node 24 and no packages.
//
//   export CORDON_TOKEN=… OPENAI_API_KEY=… MODEL=…     # and CORDON_URL, OPENAI_BASE_URL if they are not the usual ones
//   node examples/agent.ts "What is the cheapest flight from Shenzhen to Beijing on 14 March 2027?"

interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

const { CORDON_URL = "http://127.0.0.1:8787", CORDON_TOKEN, MODEL } = process.env;
const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY } = process.env;
const MAX_TURNS = 12;

const RUN_CODE = {
  name: "run_code",
  description: "Runs the body of an async JavaScript function. Call tools in it, and return only what you need.",
  parameters: { type: "object", properties: { code: { type: "string" } }, required: ["code"] },
};

async function send(url: string, token: string | undefined, body?: object): Promise<Response> {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(url, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  if (!response.ok) throw new Error(`${url} answered ${response.status}: ${await response.text()}`);
  return response;
}

/** The whole run goes back to the model: its error has the line, and its calls say which writes happened. */
async function runCode(argumentsText: string): Promise<string> {
  const request = { code: JSON.parse(argumentsText).code, max_output_tokens: 4000 };
  return (await send(`${CORDON_URL}/v1/runs`, CORDON_TOKEN, request)).text();
}

async function solve(task: string): Promise<string | null> {
  const declarations = await (await send(`${CORDON_URL}/v1/tools.d.ts`, CORDON_TOKEN)).text();
  const messages: Message[] = [
    { role: "system", content: `Scripts can call these tools:\n${declarations}` },
    { role: "user", content: task },
  ];
  for (let turn = 0; turn < MAX_TURNS; turn++) {
    const request = { model: MODEL, messages, tools: [{ type: "function", function: RUN_CODE }] };
    const response = await send(`${OPENAI_BASE_URL}/chat/completions`, OPENAI_API_KEY, request);
    const [{ message }] = ((await response.json()) as { choices: [{ message: Message }] }).choices;
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      console.error(call.function.name, call.function.arguments);
      messages.push({
        role: "tool",
        tool_call_id: call.id,
        content: await runCode(call.function.arguments).catch(String),
      });
    }
  }
  throw new Error(`The model gave no answer in ${MAX_TURNS} turns.`);
}

console.log(await solve(process.argv.slice(2).join(" ")));
