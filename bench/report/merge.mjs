/** Takes each case of each scenario from the latest run that has it. `sources` are the runs that gave any. */
export function merge(runs) {
  const scenarios = {};
  const sources = new Set();
  for (const run of runs.toSorted((a, b) => b.date.localeCompare(a.date))) {
    for (const [name, cases] of Object.entries(run.scenarios)) {
      scenarios[name] ??= {};
      for (const [key, samples] of Object.entries(cases)) {
        if (scenarios[name][key]) continue;
        scenarios[name][key] = samples;
        sources.add(run);
      }
    }
  }
  return { scenarios, sources: [...sources].reverse() };
}
