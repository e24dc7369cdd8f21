// offshoot workflow research-and-sum-up.js --args 'How does a request get authorised?' --name research
export const meta = {
  name: 'research-and-sum-up',
  description: 'Splits a question into parts, looks into each in the working folder, and writes one answer',
};

if (typeof args !== 'string') throw new Error("Pass the question: --args 'How does … work?'");

phase('Plan');
const { parts } = await agent(`Split this question into parts that can be looked into separately: ${args}`, {
  schema: {
    type: 'object',
    properties: { parts: { type: 'array', minItems: 1, maxItems: 6, items: { type: 'string' } } },
    required: ['parts'],
  },
});

phase('Research');
const notes = await pipeline(parts, (part) =>
  agent(`Look into this, and name your sources: ${part}`, { label: `research:${part}`, model: 'haiku' }),
);

phase('Sum up');
const sections = parts.map((part, index) => `## ${part}\n${notes[index] ?? 'This could not be looked into.'}`);
return agent(`Answer from these notes, and say what is still unknown: ${args}\n\n${sections.join('\n\n')}`, {
  label: 'sum up',
});
