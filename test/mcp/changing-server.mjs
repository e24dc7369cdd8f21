// The MCP server over a runtime that gains a provider on SIGUSR2.
import { serveUntilGone } from '../../dist/src/cli/serve.js';
import { workplaceIn } from '../../dist/src/cli/workplace.js';
import { openDesk } from '../../dist/src/mcp/desk.js';
import { serveMcp } from '../../dist/src/mcp/server.js';

const options = { limits: {}, budget: {}, workplaceIn: (folder) => workplaceIn(folder, {}, {}), warn() {} };
const late = { name: 'late', capabilities: {}, inheritsParentContext: false, async start() {} };

await serveUntilGone(
  serveMcp(options, async (...args) => {
    const desk = await openDesk(...args);
    process.once('SIGUSR2', () => desk.runtime.registerProvider(late));
    return desk;
  }),
);
