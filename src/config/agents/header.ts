import { attempt } from '../../util/errors.js';
import { load } from '../../util/files/paths.js';
import { isObject } from '../../util/objects.js';

export interface AgentFile {
  fields: [key: string, value: unknown][];
  body: string;
}

const FILE = /^\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|$)(.*)$/s;
const KEY_LINE = /^(\s*)["']?([A-Za-z][\w-]*(?: [Tt]ools)?)["']?\s*:(.*)$/;

/**
 * Splits a definition. Real headers often break YAML, mostly in their description, so a broken one is read key by key.
 * `matters` says which keys must not be read as a further line of the description.
 */
export function splitAgentFile(text: string, matters: (key: string) => boolean): AgentFile {
  const [, header = '', body] = FILE.exec(text) ?? [];
  if (body === undefined) throw new Error('It has no header between two lines of ---.');
  const strict = parseYaml(header);

  return { fields: isObject(strict) ? Object.entries(strict) : readKeyByKey(header, matters), body: body.trim() };
}

function readKeyByKey(header: string, matters: (key: string) => boolean): AgentFile['fields'] {
  const entries: { key: string; indent: number; lines: string[] }[] = [];
  for (const line of header.split('\n')) {
    const [, space = '', key, rest = ''] = KEY_LINE.exec(line) ?? [];
    const last = entries.at(-1);
    const inProse = last?.key.toLowerCase() === 'description';
    // Only a key with nothing after its colon can have others nested under it.
    const isNested = last && !inProse && last.lines[0] === '' && space.length > last.indent;
    if (key && !isNested && (!inProse || matters(key)))
      entries.push({ key, indent: space.length, lines: [rest.trim()] });
    else if (last) last.lines.push(line);
    else if (!/^\s*(#|$)/.test(line)) throw new Error(`Its header starts with ${JSON.stringify(line)}, not a key.`);
  }
  return entries.map(({ key, lines }) => {
    const text = lines.join('\n').trimEnd();
    const parsed = parseYaml(`value: ${text.replace(/^\t+/gm, '  ')}`) as { value: unknown } | undefined;
    const isWhole = parsed && Object.keys(parsed).length === 1;
    return [key, isWhole ? parsed.value : text.replace(/^[|>][+-]?\n/, '').replace(/^(["'])(.*)\1$/s, '$2')];
  });
}

function parseYaml(text: string): unknown {
  const { parse } = load('yaml') as typeof import('yaml');
  return attempt(() => parse(text, { logLevel: 'error' }));
}
