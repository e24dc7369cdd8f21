import type { EnvChanges } from '../protocol.js';

/** Lays a child's own variables over the thread's. The function that it returns takes them off again, and gives them. */
export function enterEnvironment(own: EnvChanges): () => EnvChanges {
  const before = { ...process.env };
  assign(own);
  return () => {
    const now = { ...process.env };
    const changed = Object.keys({ ...before, ...now }).filter((name) => now[name] !== before[name]);
    assign(new Map(changed.map((name) => [name, before[name]])));
    return new Map(changed.map((name) => [name, now[name]]));
  };
}

function assign(changes: EnvChanges): void {
  for (const [name, value] of changes) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
