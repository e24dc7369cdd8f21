// offshoot workflow review-and-verify.js --args '{"dir":"src"}' --run-cost 5
export const meta = {
  name: 'review-and-verify',
  description: 'Reviews a folder from several angles, and keeps the findings that most of three doubters confirm',
};

const objectOf = (properties) => ({ type: 'object', properties, required: Object.keys(properties) });
const text = { type: 'string' };
const FINDINGS = objectOf({
  findings: { type: 'array', maxItems: 10, items: objectOf({ file: text, line: { type: 'integer' }, problem: text }) },
});
const VERDICT = objectOf({ reason: text, isReal: { type: 'boolean' } });
const { dir = '.', angles = ['wrong results', 'unhandled errors', 'security'] } = args ?? {};

async function verify(finding) {
  const prompt = `Try to disprove this finding. Read the code first.\n${JSON.stringify(finding)}`;
  const doubter = () => agent(prompt, { label: `verify:${finding.file}`, phase: 'Verify', schema: VERDICT });
  const verdicts = await parallel([doubter, doubter, doubter]);
  return verdicts.filter((verdict) => verdict?.isReal).length >= 2 ? finding : null;
}

// One angle's findings are verified while the others are still being looked for.
const confirmed = await pipeline(
  angles,
  (angle) => agent(`Review ${dir} for ${angle}.`, { label: `review:${angle}`, phase: 'Review', schema: FINDINGS }),
  ({ findings }) => pipeline(findings, verify),
);
return confirmed.flat().filter(Boolean);
