// The MCP server over a runtime that gains a provider on SIGUSR2.

import { createRuntime } from '../../../dist/src/create-runtime.js';
import { loadFolderConfig } from '../../../dist/src/frontends/cli/folder-config.js';
import { serveUntilGone } from '../../../dist/src/frontends/cli/serve.js';
import { serveMcp } from '../../../dist/src/frontends/mcp/server.js';

const options = { limits: {}, budget: {}, loadFolderConfig: (folder) => loadFolderConfig(folder, {}, {}), warn() {} };
const late = { name: 'late', capabilities: {}, inheritsParentContext: false, async start() {} };

await serveUntilGone(
  serveMcp({
    ...options,
    async openRuntime(config) {
      const runtime = await createRuntime(config);
      process.once('SIGUSR2', () => runtime.registerProvider(late));
      return runtime;
    },
  }),
);
