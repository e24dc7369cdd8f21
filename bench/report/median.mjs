export const valuesOf = (samples = [], field) => samples.flatMap((sample) => sample[field] ?? []).sort((a, b) => a - b);

/** NaN where nothing was measured. */
export function median(samples, field) {
  const values = valuesOf(samples, field);
  const middle = (values.length - 1) / 2;
  return (values[Math.floor(middle)] + values[Math.ceil(middle)]) / 2;
}
