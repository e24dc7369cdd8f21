// What Ollama and llama.cpp tell through routes of their own.
import * as z from 'zod';
import type { ModelConfig } from '../../config/schema.js';
import type { Verdict } from './finding.js';
import type { ModelServer } from './model-server.js';

/** Less than this is filled by the tools' definitions and a few files. */
const SMALL_CONTEXT = 16_384;

const versionSchema = z.object({ version: z.string() });
const refusalSchema = z.object({ error: z.string().startsWith('model') });
const shownSchema = z.object({ parameters: z.string().optional(), capabilities: z.array(z.string()).optional() });
const loadedSchema = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.number() })) });

export async function checkOllama(server: ModelServer): Promise<Verdict | undefined> {
  const number = versionSchema.safeParse((await server.ask('api/version')).json).data?.version;
  if (!number) return undefined;
  const version = `(Ollama ${number})`;
  const { model } = server.model;
  const { status, json } = await server.ask('api/show', { model });
  // Another server, such as Open WebUI, may have the route for its version and lack this one.
  if (status === 404 && !refusalSchema.safeParse(json).success) return undefined;
  if (status === 404) return { version, problem: `Ollama does not have this model; run \`ollama pull ${model}\`.` };
  const { parameters = '', capabilities } = shownSchema.safeParse(json).data ?? {};
  if (capabilities && !capabilities.includes('tools')) {
    return {
      version,
      problem: 'Ollama says that this model takes no tools, which children have by default; choose another.',
    };
  }

  const loaded = loadedSchema.safeParse((await server.ask('api/ps')).json).data?.models ?? [];
  const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
  const own = /^num_ctx\s+(\d+)/m.exec(parameters)?.[1];
  const context = own ? Number(own) : loaded.find(({ name }) => names.includes(name.toLowerCase()))?.context_length;
  const fix = own ? 'raise num_ctx in its Modelfile' : 'start Ollama with a larger OLLAMA_CONTEXT_LENGTH';
  return { version, warning: contextWarning(server.model, context, fix) };
}

export async function checkLlamaCpp(
  server: ModelServer,
  context: number | undefined,
  unlisted: string | undefined,
): Promise<Verdict> {
  const version = '(llama.cpp)';
  // Anyone may read its list, so only another route shows whether the key is right.
  if ((await server.ask('props')).status === 401) return { version, problem: server.keyRefusal };
  const fix = 'start llama-server with a larger -c, or fewer slots';
  return { version, warning: unlisted ?? contextWarning(server.model, context, fix) };
}

function contextWarning({ contextWindow }: ModelConfig, context: number | undefined, fix: string): string | undefined {
  if (context === undefined || context >= (contextWindow ?? SMALL_CONTEXT)) return undefined;
  const why = contextWindow ? `less than its contextWindow of ${contextWindow}` : 'which a few files will fill';
  return `The server gives this model a context of ${context} tokens, ${why}; ${fix}.`;
}
