// offshoot workflow migrate-and-land.js --sandbox workspace-write --args '{"change":"Use const, not var","check":"npm test"}'
export const meta = {
  name: 'migrate-and-land',
  description: 'Makes one change in every file that needs it, each in a worktree, and lands what passes on a branch',
};

const { change, check, into = 'migration' } = args ?? {};
if (!change || !check) throw new Error('Pass --args \'{"change": "what to do", "check": "a command"}\'');

phase('Find');
const { files } = await agent(`List the files that need this change: ${change}`, {
  agentType: 'Explore',
  schema: { type: 'object', properties: { files: { type: 'array', items: { type: 'string' } } }, required: ['files'] },
});

phase('Migrate');
const results = await pipeline([...new Set(files)], (file) =>
  agent.result(`Make this change in ${file}, and in no other file: ${change}`, {
    label: `migrate:${file}`,
    isolation: 'worktree',
    check,
  }),
);

const landed = await merge(results, { into });
return landed.map(({ label, status, diagnostic }) => ({ label, status, diagnostic }));
