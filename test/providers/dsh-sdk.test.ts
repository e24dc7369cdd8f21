import { expect, it, vi } from 'vitest';
import { openRuntime } from '../support/runtime.js';

vi.mock('../../src/workspace/sandbox/confine.js', async (original) => ({
  ...(await original()),
  canConfine: () => false,
}));

it('is refused where it cannot be confined, unless its provider manages the sandbox', async () => {
  const runtime = await openRuntime({
    providers: { dsh: { type: 'dsh-sdk' }, trusted: { type: 'dsh-sdk', sandbox: 'provider-managed' } },
  });
  expect(() => runtime.plan({ prompt: 'x', provider: 'dsh' })).toThrow(/sandbox/);
  expect(runtime.plan({ prompt: 'x', provider: 'trusted' })).toMatchObject({ provider: 'trusted' });
});
