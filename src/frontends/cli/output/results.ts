import { formatDuration } from '../../../contract/budget.js';
import { describeArtifact, isChange, type SubagentResult } from '../../../contract/result.js';
import { csvFormatter } from './csv.js';
import { counted, indent, jsonLine, lookOf, oneLine, painterFor, spent, terminalSafe, unansweredText } from './text.js';

export const RESULT_FORMATS = ['text', 'json', 'csv'] as const;
export type ResultFormat = (typeof RESULT_FORMATS)[number];

const paint = painterFor(process.stdout);

const checked = ({ check }: SubagentResult): string[] =>
  check?.passed ? [`passed its check in round ${check.rounds}`] : [];

function workOf({ agents, usage }: SubagentResult): string {
  if (!agents) return counted(usage.steps, 'step');
  const reused = agents.reused > 0 ? [`${agents.reused} reused`] : [];
  return [counted(agents.total, 'agent'), ...reused, ...unansweredText(agents.unanswered)].join(', ');
}

function asText(result: SubagentResult): string {
  const { label, id, stopReason, output, structured, diagnostic, artifacts, value, treeUsage, durationMs } = result;
  const { mark, style } = lookOf(stopReason);
  const used = result.reused ? ['reused'] : [workOf(result), ...spent(treeUsage), formatDuration(durationMs)];
  const facts = [...used, ...checked(result), id].join(' · ');
  const changes = artifacts.filter(isChange).map(describeArtifact);
  const pages = artifacts.flatMap((artifact) => (artifact.type === 'page' ? artifact.url : []));
  const body = [
    terminalSafe(value && typeof value === 'object' ? JSON.stringify(value, null, 2) : output).trimEnd(),
    structured === null ? '' : terminalSafe(JSON.stringify(structured, null, 2)),
    diagnostic ? paint(style, oneLine(diagnostic, 2000)) : '',
    pages.length > 0 ? paint('dim', `read: ${oneLine(pages.join(' '), 2000)}`) : '',
    changes.length > 0 ? paint('dim', `changed: ${oneLine(changes.join(' '), 2000)}`) : '',
  ];
  const title = `${paint(style, mark)} ${paint('bold', oneLine(label))}  ${paint(style, oneLine(stopReason))}  ${paint('dim', oneLine(facts))}`;
  return `${[title, ...body.filter(Boolean).map(indent)].join('\n')}\n\n`;
}

export function formatter(format: ResultFormat, fields: string[] = []): (result: SubagentResult) => string {
  if (format === 'csv') return csvFormatter(fields);
  return format === 'json' ? jsonLine : asText;
}

export interface Formatter {
  format(result: SubagentResult): string;
  /** What follows the last result. */
  end?(): string;
}

export class InOrder {
  private readonly held = new Map<number, SubagentResult>();
  private next = 0;

  add(result: SubagentResult): SubagentResult[] {
    if (result.index === null || result.index < this.next) return [result];
    this.held.set(result.index, result);
    const ready: SubagentResult[] = [];
    for (let due = this.held.get(this.next); due; due = this.held.get(this.next)) {
      ready.push(due);
      this.held.delete(this.next++);
    }
    return ready;
  }

  rest(): SubagentResult[] {
    return [...this.held].sort(([a], [b]) => a - b).map(([, result]) => result);
  }
}
