import { setImmediate } from 'node:timers/promises';
import { shownOutputSchema } from '../../src/contract/child.js';
import { networkOf } from '../../src/contract/network.js';
import type { Turn, TurnOutcome } from '../../src/contract/provider.js';
import type { Artifact } from '../../src/contract/result.js';
import type { Supervised } from '../../src/process/supervised.js';
import { messageOf } from '../../src/util/errors.js';
import { within } from '../../src/util/within.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import { delegationOf } from './delegation.js';
import { died, type Failure, quote, SessionLost, Unavailable } from './failures.js';
import { awaitFirstStart } from './first-start.js';
import { askForJson, inputFor, jsonIn } from './input.js';
import { placeInstructions } from './instructions.js';
import { type ConfiguredAgent, withAgent } from './launch.js';
import { type Checkpoint, Recorder } from './recorder.js';
import { AgentStdio } from './stdio.js';
import type { RunningTurn } from './types.js';

/** A stopped turn has 800 ms: the agent cancels in `CANCEL_MS` and exits by `STOP_MS`, and we end the rest. */
const CANCEL_MS = 300;
const STOP_MS = 550;
/** For the agent to put its session away, which takes it about 50 ms. A stopped turn's result does not wait for this. */
const CLOSE_MS = 3000;
/** After a turn that ended by itself, the agent gets longer to save its session. */
const EXIT_GRACE_MS = 3000;

export async function runTurn(
  provider: string,
  { workspace, ...configured }: ConfiguredAgent & { workspace: Workspace },
  turn: Turn,
): Promise<TurnOutcome | undefined> {
  const { info } = configured;
  const { cwd, env, signal, descriptor, plan } = turn;
  const { policy, instructions } = descriptor.profile;
  const { persona, opening } = placeInstructions(info, turn);
  const outputSchema = shownOutputSchema(descriptor.profile);
  const saved = turn.checkpoint as Checkpoint | undefined;
  const session = saved?.provider === provider ? saved.session : undefined;
  const wantsJson = outputSchema && !info.takesSchema;
  const input = [
    ...(session ? [] : opening),
    ...(await inputFor(turn, session !== undefined)),
    ...(wantsJson ? askForJson(outputSchema) : []),
  ];
  const model = plan.pinned as string | undefined;
  const costLimit = configured.settings.price ? undefined : descriptor.budget.cost;
  const over = new AbortController();
  const delegation = delegationOf(turn, workspace, over.signal, info.askToolName);
  const draft = { policy, persona, outputSchema, model, effort: plan.effort, isInstructed: instructions !== false };
  const recorder = new Recorder(turn, provider);
  // Agents tell only what their file tools change, so we look for the rest. A worktree's branch has it all already.
  const changed = (artifact: Artifact): void =>
    void (recorder.hasCalled && turn.report({ type: 'artifact', artifact }));
  const watcher = descriptor.isolation ? undefined : { childId: descriptor.id, changed };
  const origin = descriptor.isolation && descriptor.cwd;
  const network = networkOf(policy, (use) => turn.report({ type: 'network', use }));
  const request = { ...draft, network, cwd, origin, env, signal, costLimit, input, session, delegation, watcher };

  const started = await awaitFirstStart(configured.settings, signal);
  const outcome = await withAgent(configured, request, (agent, spec, driver) => {
    const stdio = new AgentStdio(agent, (text) => turn.report({ type: 'print', text }));
    void stdio.firstMessage.promise.then(started);
    const running = driver.startTurn(stdio, spec, recorder);
    if (running.correct) turn.onCorrection(running.correct);
    let hasEnded = false;
    const end = (): void => {
      hasEnded = !signal.aborted;
    };
    running.outcome.then(end, end);
    agent.spareWhile(() => driver.isRenewingLogin?.(spec, recorder.hasAnswered || hasEnded) ?? false);
    const needsSession = (): boolean => session !== undefined || recorder.hasAnswered;
    return awaitOutcome(info.title, { agent, stdio, running, needsSession }, signal);
  }).catch((error: unknown) => failureOf(error, info.title, turn));
  over.abort();
  started();

  if (signal.aborted) return undefined;
  if (!('diagnostic' in outcome))
    return wantsJson ? { ...outcome, structured: jsonIn(outcome.output ?? recorder.text) } : outcome;
  recorder.failed();
  // With no session to carry on in, another start would repeat what its tools have done.
  const isLost = recorder.hasCalled && !(turn.checkpoint as Checkpoint | undefined)?.session;
  return isLost ? { ...outcome, trouble: undefined } : outcome;
}

interface StartedAgent {
  agent: Supervised;
  stdio: AgentStdio;
  running: RunningTurn;
  needsSession(): boolean;
}

async function awaitOutcome(title: string, started: StartedAgent, signal: AbortSignal): Promise<TurnOutcome> {
  const { agent, stdio, running, needsSession } = started;
  let closing: Promise<unknown> | undefined;
  const closeSession = (): Promise<unknown> => {
    closing ??= within(CLOSE_MS, Promise.race([running.beforeExit?.(needsSession()), agent.exited]));
    return closing;
  };
  const stop = async (): Promise<void> => {
    if (running.mustBeKilled) return void agent.stop(0);
    const deadline = performance.now() + STOP_MS;
    running.cancel();
    await within(CANCEL_MS, Promise.race([running.outcome, agent.exited]));
    await closeSession();
    await agent.stop(Math.max(0, deadline - performance.now()) / 2);
  };
  signal.addEventListener('abort', stop);
  // An agent that closes its output can never answer.
  agent.stdout.once('end', () => agent.stop(EXIT_GRACE_MS));
  const death = agent.exited.then(async (exit) => {
    // Its last message may still be on its way through the protocol's library.
    await setImmediate();
    return died(title, exit, agent.errorTail(), stdio.spoke);
  });
  try {
    return await Promise.race([running.outcome, stdio.broken, death]);
  } finally {
    await closeSession();
    await agent.stop(EXIT_GRACE_MS);
    signal.removeEventListener('abort', stop);
    running.afterExit?.(needsSession());
  }
}

function failureOf(error: unknown, title: string, { resumed }: Turn): Failure {
  const said = quote(messageOf(error));
  if (error instanceof Unavailable) return { stopReason: 'error', diagnostic: said, unavailable: true };
  if (!(error instanceof SessionLost)) return { stopReason: 'error', diagnostic: `${title} failed: ${said}` };
  const diagnostic = `${title} could not resume this child's session (${said}); retry the task with --restart.`;
  return { stopReason: resumed ? 'crashed' : 'error', diagnostic };
}
