import { execFileSync } from 'node:child_process';
import { setUp } from './runtime.js';

/** The body starts on line 2. */
export const scriptOf = (body, name = 'test') =>
  `export const meta = { name: '${name}', description: 'A test' };\n${body}`;

export const echo = ({ prompt }) => `<${prompt}>`;

/** Makes a repository of a folder, and gives the function that runs git there. */
export function commitAll(cwd) {
  const git = (...words) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@t', ...words], { cwd, encoding: 'utf8' });
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'first');
  return git;
}

export async function setUpWorkflow(model = echo, config = {}) {
  const made = await setUp(model, config);
  const flow = async (body, options = {}) => (await made.runtime.workflow(scriptOf(body), options)).result;
  /** The prompts that the model has had since this was last called. */
  const asked = () => made.model.requests.splice(0).map(({ firstPrompt }) => firstPrompt);
  return { ...made, flow, asked };
}

/** What a script's call threw, or else what it gave. */
const TRY = 'const tried = async (work) => { try { return await work() } catch (error) { return "threw" } };';
const NUMBER = "{ type: 'object', properties: { n: { type: 'integer', minimum: 5 } }, required: ['n'] }";

/**
 * Scripts' bodies, and what each returns in Claude Code. The conformance suite runs them there too. A model is to answer
 * "SAY x" with x and "GIVE json" with that structured output, and to reject "FAIL".
 */
export const SHARED_CASES: Record<string, [body: string, value: unknown]> = Object.fromEntries(
  Object.entries({
    text: ['return await agent("SAY one", { label: "a", phase: "P", unknown: 1 })', 'one'],
    schema: [`return await agent('GIVE {"n":7,"more":true}', { schema: ${NUMBER} })`, { n: 7, more: true }],
    'failed agent': [`return [await agent("FAIL"), await agent("FAIL", { schema: ${NUMBER} })]`, [null, null]],
    'invalid answers': [
      `return [await tried(() => agent('GIVE {"n":1}', { schema: ${NUMBER} })), await tried(() => agent('SAY no', { schema: ${NUMBER} }))]`,
      ['threw', 'threw'],
    ],
    'refused calls': [
      `return Promise.all([{ agentType: 'nobody' }, { schema: { type: 'array' } }, { model: 4 }, { isolation: 'remote' }]
        .map((options) => tried(() => agent('SAY x', options))))`,
      ['threw', 'threw', 'threw', 'threw'],
    ],
    'accepted calls': [
      `return parallel([{ agentType: 'Explore' }, { agentType: 'Plan' }, { agentType: 'general-purpose' }, { agentType: 'claude' },
        { model: 'haiku' }, { model: 'inherit' }, { effort: 'huge' }, { isolation: 'none' }, { disallowedTools: ['Bash', 'WebFetch'] }]
        .map((options) => () => agent('SAY x', options)))`,
      Array(9).fill('x'),
    ],
    parallel: [
      `return [await parallel([() => agent('SAY a'), () => { throw 1 }, () => 0, () => agent('SAY b', { agentType: 'nobody' })]),
        await parallel([]), await tried(() => parallel('x')), await tried(() => parallel([Promise.resolve(1)]))]`,
      [['a', null, 0, null], [], 'threw', 'threw'],
    ],
    pipeline: [
      `return [
        await pipeline(['a', null, Promise.resolve('c')], (item) => agent('SAY ' + item), (previous, item, index) => previous + index),
        await pipeline([1, 2, 3, 4], (n) => { if (n === 1) throw 1; return [null, undefined, 0][n - 2] }, (n, item) => typeof n + item),
        await pipeline([1, 2]), await tried(() => pipeline([1], 'x')), await tried(() => pipeline(Array(4097).fill(0)))]`,
      [['a0', null, 'c2'], [null, null, 'undefined3', 'number4'], [1, 2], 'threw', 'threw'],
    ],
    copies: [
      `const kept = { f() {}, map: new Map([[1, 2]]), n: 1 }
       const [copy, nothing] = await parallel([() => kept, () => undefined])
       return [copy === kept, typeof copy.f, copy.map instanceof Map, copy.n, nothing === undefined, await pipeline([1], () => kept, (each) => each === kept)]`,
      [false, 'undefined', false, 1, true, [true]],
    ],
    'lenient value': [
      'return { f() {}, u: undefined, n: NaN, map: new Map([[1, 2]]), date: new Date(0), list: [undefined, 1] }',
      { n: null, map: {}, date: {}, list: [null, 1] },
    ],
    globals: [
      `return [[agent, parallel, pipeline, phase, log, workflow, setTimeout, clearTimeout, console.warn].every((each) => typeof each === 'function'),
        ['process', 'require', 'fetch', 'Buffer', 'URL', 'TextEncoder', 'structuredClone', 'setInterval', 'queueMicrotask', 'meta'].filter((name) => name in globalThis),
        typeof phase('x'), typeof log({}), budget.total, String(budget.remaining()), await tried(() => eval('1')), await tried(() => { undeclared = 1 })]`,
      [true, [], 'undefined', 'undefined', null, 'Infinity', 'threw', 'threw'],
    ],
    clock: [
      `const [D, M] = [Date, Math]
       return Promise.all([() => D.now(), () => D(), () => new D(), () => M.random(), () => new D(0).toISOString()].map(tried))`,
      ['threw', 'threw', 'threw', 'threw', '1970-01-01T00:00:00.000Z'],
    ],
    timers: [
      `const seen = []
       clearTimeout(setTimeout(() => seen.push('cleared'), 1))
       await new Promise((resolve) => setTimeout(resolve, 20))
       return seen`,
      [],
    ],
    shadowing: ['const args = 1, log = 2, budget = 3, phase = 4\nreturn args + log + budget + phase', 10],
    intl: [
      `return [(1234567.891).toLocaleString('en-US'), (0.5).toLocaleString('de-DE', { style: 'percent' }), ['b', 'Z', 'a', 'é'].sort((a, b) => a.localeCompare(b, 'en')),
        ['f10', 'f9'].sort(new Intl.Collator('en', { numeric: true }).compare), new Date(0).toLocaleDateString('en-GB', { timeZone: 'UTC' }),
        new Intl.ListFormat('en').format(['a', 'b', 'c']), Intl.NumberFormat('en', { notation: 'compact' }).format(12000), (2n ** 70n).toLocaleString('en'), NaN.toLocaleString('en')]`,
      [
        '1,234,567.891',
        '50\u00a0%',
        ['a', 'b', 'é', 'Z'],
        ['f9', 'f10'],
        '01/01/1970',
        'a, b, and c',
        '12K',
        '1,180,591,620,717,411,303,424',
        'NaN',
      ],
    ],
    'other scripts': [
      `return [await workflow('inner', { n: 1 }), await workflow({ scriptPath: '.claude/workflows/other.js' }),
        await tried(() => workflow('inner', 'throw')), await tried(() => workflow('inner', 'nest')), await tried(() => workflow('other'))]`,
      [['inner', { n: 1 }], ['inner', 'none'], 'threw', 'threw', 'threw'],
    ],
  }).map(([name, [body, value]]) => [name, [`${TRY} ${body}`, value]]),
);

/** To be saved as `.claude/workflows/other.js`. */
export const INNER_SCRIPT = scriptOf(
  `if (args === 'throw') throw new Error('no')
   return args === 'nest' ? workflow('inner') : [await agent('SAY inner'), args ?? 'none']`,
  'inner',
);

/** The model of those cases. */
export function obedient({ raw, tools }) {
  const [, order, text] = /(SAY|GIVE|FAIL) ?(\{.*?\}|\w*)/.exec(raw) ?? [];
  if (order === 'FAIL') return { status: 400, error: 'No.' };
  if (order !== 'GIVE') return text ?? 'unasked';
  return { calls: [{ name: tools.find((name) => /structured/i.test(name)), args: text.replaceAll('\\"', '"') }] };
}
