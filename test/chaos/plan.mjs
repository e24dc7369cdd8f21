/** A small seeded generator (mulberry32), so that one seed always gives the same tasks and the same faults. */
export function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export const WIDTH = 3;

/** How many children each kind of task comes to, itself included. */
const SIZES = { leaf: 1, foreground: 1 + WIDTH, background: 1 + WIDTH, talker: 2, nested: 1 + WIDTH * (1 + WIDTH) };
const KINDS = ['leaf', 'leaf', 'leaf', 'foreground', 'background', 'talker', 'nested'];

/** Each tool fault, with the stop reason that it must become. */
export const TOOL_FAULTS = {
  exit: 'crashed',
  abortHost: 'crashed',
  array: 'crashed',
  objects: 'crashed',
  buffers: 'crashed',
  buffersSync: 'crashed',
  hang: 'timeout',
  spin: 'timeout',
  execSync: 'timeout',
  throw: 'completed',
  cycle: 'completed',
  lateThrow: 'completed or crashed',
};

const MODEL_FAULTS = ['429', '500', 'cut', 'unfinished', 'silent', 'cut reasoning'];

/** The part of all faults that each kind has. The rest are single faults of the model. */
const SHARES = { tool: 0.25, host: 0.15, supervisor: 0.06, suspension: 0.04, outage: 0.03, 'revoked key': 0.01 };

/** A prompt is a kind and a name. Faults from outside are timed by how many answers the model has given. */
export function makePlan({ seed, children, faults }) {
  const random = randomFrom(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const counts = Object.fromEntries(
    Object.entries(SHARES).map(([kind, part]) => [kind, Math.max(1, Math.round(faults * part))]),
  );
  const { tool: _, ...fromOutside } = counts;
  const modelFaults = Math.max(1, faults - Object.values(counts).reduce((sum, count) => sum + count));

  const tasks = [];
  let total = counts.tool;
  while (total < children) {
    const kind = pick(KINDS);
    tasks.push({ prompt: `${kind} t${tasks.length}`, continuable: random() < 0.2 });
    total += SIZES[kind];
  }
  for (let count = 0; count < counts.tool; count++) {
    const fault = pick(Object.keys(TOOL_FAULTS));
    const budget = TOOL_FAULTS[fault] === 'timeout' ? { timeout: '2s' } : { memoryMb: 64 };
    tasks.splice(Math.floor(random() * tasks.length), 0, { prompt: `faulty f${count} ${fault}`, budget });
  }
  // Every child takes at least two steps, so all of these come before the run ends.
  const timed = (count, fault) =>
    Array.from({ length: count }, () => ({ after: Math.floor(random() * total * 1.8), fault: fault() }));
  const schedule = [
    ...timed(modelFaults, () => pick(MODEL_FAULTS)),
    ...Object.entries(fromOutside).flatMap(([kind, count]) => timed(count, () => kind)),
  ];
  return {
    tasks: tasks.map((task) => ({ ...task, label: task.prompt })),
    children: total,
    toolFaults: counts.tool,
    schedule: schedule.sort((a, b) => a.after - b.after),
  };
}
