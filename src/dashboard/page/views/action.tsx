import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { post } from '../client.js';
import { fail } from '../state.js';

interface ActionProps {
  label: string;
  path: string;
  /** For what cannot be undone: what the button asks, before a second press does it. */
  confirm?: string;
}

export function Action({ label, path, confirm }: ActionProps): VNode {
  const stage = useSignal<'ready' | 'asking' | 'busy'>('ready');
  async function press(): Promise<void> {
    if (stage.value === 'busy') return;
    stage.value = confirm && stage.value === 'ready' ? 'asking' : 'busy';
    if (stage.value === 'asking') return;
    await post(path).catch(fail);
    stage.value = 'ready';
  }
  function leave(): void {
    if (stage.value === 'asking') stage.value = 'ready';
  }
  return (
    <button type="button" class={stage.value} aria-disabled={stage.value === 'busy'} onClick={press} onBlur={leave}>
      {stage.value === 'asking' ? confirm : label}
    </button>
  );
}
