import * as z from 'zod';
import { isAzureHost, isOpenAiHost } from '../../config/api.js';
import { unknownName } from '../../contract/parse.js';
import type { Verdict } from './finding.js';
import { checkLlamaCpp, checkOllama } from './local-servers.js';
import type { ModelServer } from './model-server.js';

const listSchema = z.object({
  // With nothing pulled, Ollama's is null.
  data: z
    .array(
      z.object({
        id: z.string(),
        owned_by: z.string().nullish(),
        aliases: z.array(z.string()).catch([]),
        meta: z.object({ n_ctx: z.number() }).optional().catch(undefined),
      }),
    )
    .nullable(),
  has_more: z.boolean().nullish(),
});

type Entry = NonNullable<z.output<typeof listSchema>['data']>[number];

/** Reads a server's list of models, which also shows what kind of server it is. */
export async function checkListing(server: ModelServer): Promise<Verdict> {
  const { status, json } = await server.list();
  if (status === 401) return { problem: server.keyRefusal };
  if (status >= 500 && status !== 501) return { problem: `The server is failing (HTTP ${status}); try again later.` };
  // Not every server has the list, or lets every key read it. Azure's has models, and tasks name deployments.
  const list = listSchema.safeParse(json).data;
  if (!list || list.has_more || isAzureHost(server.url)) return {};

  const entries = list.data ?? [];
  const { model } = server.model;
  const listed = entries.find((entry) => answersTo(entry, model));
  const ids = entries.map(({ id }) => id);
  const isOwnedBy = (owner: string): boolean => entries.some(({ owned_by }) => owned_by === owner);
  const unlisted = ids.length > 0 && !listed ? unknownName('model', model, ids) : undefined;

  if (isOwnedBy('llamacpp')) {
    // With one model loaded, it answers to any name.
    const entry = entries.length === 1 ? entries[0] : listed;
    return checkLlamaCpp(server, entry?.meta?.n_ctx, entry ? undefined : unlisted);
  }
  // Each of Ollama's ids has a tag.
  const ollama = ids.every((id) => id.includes(':')) && (await checkOllama(server));
  if (ollama) return ollama;
  if (!unlisted) return {};
  const listsAll = isOpenAiHost(server.url) || server.url.hostname === 'api.anthropic.com' || isOwnedBy('vllm');
  return listsAll
    ? { problem: unlisted }
    : { warning: `${unlisted} Tasks will fail, unless the server also takes names that it does not list.` };
}

/** A list may have a dated release of an alias, `models/name` or a gateway's `vendor/*`, and no `:nitro` or the like. */
const answersTo = ({ id, aliases }: Entry, model: string): boolean =>
  [model, model.replace(/:[\w-]+$/, '')].some((name) =>
    [id, id.replace(/-\d{8}$/, ''), id.replace(/^models\//, ''), ...aliases].includes(name),
  ) ||
  (id.endsWith('*') && model.startsWith(id.slice(0, -1)));
