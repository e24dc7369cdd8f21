import { formatDuration } from '../../../contract/budget.js';
import type { InputBlock } from '../../../contract/message.js';
import type { FirstRequest, ForecastPlan, TaskPlan } from '../../../contract/runtime.js';
import { compact, counted, oneLine, terminalSafe } from './text.js';

const MAX_ROUTES = 20;
const MAX_TOO_LARGE = 20;

const cannotFit = ({ tokens, contextWindow }: ForecastPlan): boolean => tokens > (contextWindow ?? Infinity);

/** What a dry run shows people, which stays short however many tasks there are. */
export class DryRunText {
  private example: { label: string; request: FirstRequest; isReused: boolean } | undefined;
  /** By the description of where they go. */
  private readonly routes = new Map<string, { label: string; count: number }>();
  private unlisted = 0;
  private readonly tooLarge = { count: 0, lines: [] as string[] };

  add(plan: ForecastPlan): void {
    const { label, reused: isReused = false, tokens, contextWindow = 0 } = plan;
    if (!this.example || (this.example.isReused && !isReused))
      this.example = { label, request: plan.firstRequest(), isReused };
    const route = isReused ? 'reused' : describe(plan);
    const known = this.routes.get(route);
    if (known) known.count++;
    else if (this.routes.size < MAX_ROUTES) this.routes.set(route, { label, count: 1 });
    else this.unlisted++;
    if (!isReused && cannotFit(plan) && this.tooLarge.count++ < MAX_TOO_LARGE)
      this.tooLarge.lines.push(
        `  ${oneLine(label, 80)}: about ${compact(tokens)} tokens, of ${compact(contextWindow)}`,
      );
  }

  text(): string {
    if (!this.example) return '';
    const routes = [...this.routes].map(([route, { label, count }]) => {
      const tasks = oneLine(label, 60) + (count > 1 ? ` and ${count - 1} more` : '');
      return `${tasks.padEnd(24)}  → ${route}`;
    });
    const unlisted = this.unlisted > 0 ? [`${this.unlisted} more have other settings; --json lists every task.`] : [];
    return `${[...requestLines(this.example.label, this.example.request), '', ...routes, ...unlisted].join('\n')}\n`;
  }

  warnings(): string[] {
    const { count, lines } = this.tooLarge;
    if (count === 0) return [];
    const more = count > lines.length ? ['  …and more; --json gives every task\'s "tokens".'] : [];
    return [`${counted(count, 'prompt')} cannot fit the model's context:`, ...lines, ...more];
  }
}

function requestLines(label: string, { system, isWhole, tools, prompt }: FirstRequest): string[] {
  const added = isWhole ? '' : ", after the provider's own";
  const names = tools.map(({ name }) => name).join(', ');
  return [
    `--- System prompt${added} ---`,
    terminalSafe(system),
    `--- Tools${added}: ${oneLine(names, 2000) || 'none'} ---`,
    ...tools.flatMap(({ endsTurn, parameters }) => (endsTurn ? terminalSafe(JSON.stringify(parameters)) : [])),
    `--- Prompt of ${oneLine(label, 60)} ---`,
    terminalSafe(prompt.map(blockText).join('\n\n')),
    '---',
  ];
}

const blockText = (block: InputBlock): string =>
  block.type === 'text'
    ? block.text
    : `[${block.mediaType}, ${compact(Buffer.byteLength(block.data, 'base64'))} bytes]`;

function describe(plan: TaskPlan): string {
  const { provider, fallback, model, effort, policy, budget, check, escalate, bestOf } = plan;
  const limits = Object.entries(budget).map(
    ([name, limit]) => `${name} ${name === 'timeout' ? formatDuration(limit) : limit}`,
  );
  const facts = [
    [model ? `${provider} (${model})` : provider, ...fallback].join(', then '),
    ...(effort ? [`effort ${effort}`] : []),
    policy.sandbox,
    ...(policy.network ? [`network ${policy.network.join(',')}`] : []),
    ...(policy.delegate ? ['may delegate'] : []),
    ...limits,
    ...(bestOf ? [`best of ${bestOf}`] : []),
    ...(escalate ? [`escalates to ${escalate.join(', then ')}`] : []),
    ...(check ? [`check: ${check}`] : []),
  ];
  return oneLine(facts.join(' · '), 400);
}
