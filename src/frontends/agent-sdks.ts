import type { Client } from '../contract/client.js';
import { messageOf } from '../util/errors.js';

// Each SDK's own helper is handed in, so that Offshoot depends on neither and works with the caller's version.

interface AiSdkTool<Schema> {
  description: string;
  inputSchema: Schema;
  strict: false;
  execute(args: unknown, options?: { abortSignal?: AbortSignal }): Promise<string>;
}

/** The delegation tools for `generateText`, `streamText` and `ToolLoopAgent`. Pass `jsonSchema` from `ai`. */
export function aiSdkTools<Schema>(
  client: Client,
  jsonSchema: (schema: object) => Schema,
): Record<string, AiSdkTool<Schema>> {
  const tools = client.tools().map(({ name, description, parameters }): [string, AiSdkTool<Schema>] => [
    name,
    {
      description,
      inputSchema: jsonSchema(parameters),
      // Strict mode allows no optional argument.
      strict: false,
      execute: (args, options) => execute(client, name, args, options?.abortSignal),
    },
  ]);
  return Object.fromEntries(tools);
}

interface AgentsToolOptions {
  name: string;
  description: string;
  parameters: never;
  strict: false;
  errorFunction(context: unknown, error: unknown): string;
  execute(args: unknown, context?: unknown, details?: { signal?: AbortSignal }): Promise<string>;
}

/** The delegation tools for an `Agent`. Pass `tool` from `@openai/agents`. */
export function openAiAgentsTools<Tool>(client: Client, tool: (options: AgentsToolOptions) => Tool): Tool[] {
  return client.tools().map(({ name, description, parameters }) =>
    tool({
      name,
      description,
      parameters: parameters as never,
      strict: false,
      // Its own wording tells the model to try again, which is bad advice after a spent budget.
      errorFunction: (_context, error) => `Error: ${messageOf(error)}`,
      execute: (args, _context, details) => execute(client, name, args, details?.signal),
    }),
  );
}

/** Both SDKs show what a tool throws to the model, as that tool's error. */
async function execute(client: Client, name: string, args: unknown, signal: AbortSignal | undefined): Promise<string> {
  const { content, news, isError } = await client.call(name, args, { signal });
  const text = news ? `${content}\n\n${news}` : content;
  if (isError) throw new Error(text);
  return text;
}
