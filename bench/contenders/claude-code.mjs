// Claude Code driven directly, with the tools that Offshoot gives it by default.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { runAll, spec } from './script.mjs';

const STREAM = [
  '-p',
  '--input-format=stream-json',
  '--output-format=stream-json',
  '--verbose',
  '--include-partial-messages',
];
const LEAN = ['--tools=Read,Glob,Grep', '--strict-mcp-config', '--disable-slash-commands', '--setting-sources='];

await runAll(async (content) => {
  const agent = spawn(spec.agent.command, [...STREAM, ...LEAN], {
    env: spec.agent.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const closed = once(agent, 'close');
  agent.stdin.end(`${JSON.stringify({ type: 'user', client_composed: true, message: { role: 'user', content } })}\n`);
  let answer;
  for await (const line of createInterface(agent.stdout)) answer = JSON.parse(line).result ?? answer;
  await closed;
  return answer;
});
