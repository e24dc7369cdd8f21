import type * as acp from '@agentclientprotocol/sdk';
import { nearestOf } from '../../src/models/effort.js';
import type { AgentSpec } from '../external/types.js';

export type Choice = Pick<AgentSpec, 'model' | 'effort'>;

/** Sets a session's model and then its effort, since each model has levels of its own. */
export async function setOptions(
  agent: acp.ClientConnection['agent'],
  sessionId: string,
  offered: acp.SessionConfigOption[],
  { model, effort }: Choice,
): Promise<void> {
  let options = offered;
  const set = async ({ id: configId, currentValue }: acp.SessionConfigOption, value: string): Promise<void> => {
    if (currentValue === value) return;
    const changed = await agent.request('session/set_config_option', { sessionId, configId, value });
    options = changed?.configOptions ?? options;
  };

  if (model !== undefined) {
    const option = options.find(({ category }) => category === 'model');
    if (!option)
      throw new Error(`It offers no choice of model, so "${model}" cannot be set; choose it in args or env.`);
    await set(option, model);
  }
  if (effort !== undefined) {
    const option = options.find(({ category }) => category === 'thought_level');
    const levels = option ? valuesOf(option) : [];
    const level = nearestOf(levels, effort);
    if (!option || !level) {
      const what = levels.length > 0 ? `only the thought levels ${levels.join(', ')}` : 'no thought level';
      throw new Error(
        `It offers ${what} for its model, so the effort "${effort}" cannot be set; leave effort out, or choose another model.`,
      );
    }
    await set(option, level);
  }
}

const valuesOf = (option: acp.SessionConfigOption): string[] =>
  option.type === 'select'
    ? option.options.flatMap((each) => ('group' in each ? each.options : [each])).map(({ value }) => value)
    : [];
