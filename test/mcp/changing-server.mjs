// The MCP server over a runtime that gains a provider on SIGUSR2.
import { serveUntilGone } from '../../dist/src/cli/serve.js';
import { workplaceIn } from '../../dist/src/cli/workplace.js';
import { createRuntime } from '../../dist/src/compose.js';
import { serveMcp } from '../../dist/src/mcp/server.js';

const options = { limits: {}, budget: {}, workplaceIn: (folder) => workplaceIn(folder, {}, {}), warn() {} };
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
