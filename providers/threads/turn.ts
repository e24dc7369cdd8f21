import type { Turn, TurnOutcome } from '../../src/contract/provider.js';
import type { Pool } from '../../src/pool/pool.js';
import type { LoopConfig } from '../../src/pool/protocol.js';
import { unlessAborted } from '../../src/util/abort.js';
import type { Workspace } from '../../src/workspace/workspace.js';
import { AssignedTurn } from './assigned-turn.js';
import { answerCutOffCalls } from './cut-off-calls.js';
import { sharedPrefixesOf } from './shared-prefixes.js';
import { SupervisorCalls } from './supervisor-calls.js';

/** How often a child may lose its host while inside a tool, and how often in a row with no step gained. */
const MAX_LOSSES_IN_A_TOOL = 3;
const MAX_LOSSES_WITH_NO_STEP = 6;
/** More children than this cannot each be given a host, so they share one again. The culprit is among those lost twice. */
const MANY_ALIKE = 16;

/** Gives a turn to a host, from where its log stands. If that host is lost, it gives the turn to another in the same way. */
export async function runOnHosts(
  turn: Turn,
  config: LoopConfig,
  { pool, workspace }: { pool: Pool; workspace: Workspace },
): Promise<TurnOutcome | undefined> {
  const calls = new SupervisorCalls(turn, workspace);
  let lossesInATool = 0;
  let lossesWithNoStep = 0;
  let alone = false;
  while (!turn.signal.aborted) {
    const conversation = await turn.conversation();
    await answerCutOffCalls(turn, config, conversation);
    const entering = sharedPrefixesOf(config, turn)?.enter(turn, conversation);
    const lead = entering && (await entering);
    const assigned = new AssignedTurn(turn, config, calls, workspace, lead);
    const end = await assigned.run(pool, conversation, alone);
    lead?.end();
    if (assigned.outcome) return assigned.outcome;
    if (end.type === 'crashed' || end.type === 'error') return { stopReason: end.type, diagnostic: end.cause };
    if (end.type !== 'lost') break;

    lossesInATool += Number(end.suspect);
    lossesWithNoStep = assigned.hasStepped ? 0 : lossesWithNoStep + 1;
    if (lossesInATool >= MAX_LOSSES_IN_A_TOOL) return lostTooOften(`${lossesInATool} times inside a tool`, end.cause);
    if (lossesWithNoStep >= MAX_LOSSES_WITH_NO_STEP)
      return lostTooOften(`${lossesWithNoStep} times in a row`, end.cause);
    const excused = Number(end.alike > MANY_ALIKE);
    alone = lossesInATool > excused || lossesWithNoStep > 1 + excused;
    await unlessAborted(calls.finish(), turn.signal);
  }
  await calls.commandsEnded();
  return undefined;
}

const lostTooOften = (when: string, cause: string): TurnOutcome => ({
  stopReason: 'crashed',
  diagnostic: `It lost its host ${when}. ${cause}`,
});
