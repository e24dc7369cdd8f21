// The thread of one workflow. Its script runs in QuickJS, in WebAssembly, and can reach only the functions of `Bridge`.
import { readFileSync } from 'node:fs';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { newQuickJSWASMModuleFromVariant, newVariant, type QuickJSHandle } from 'quickjs-emscripten-core';
import type { Bridge, FromThread, ThreadData } from '../../src/contract/script.js';
import { callIntl } from './intl.js';

const MB = 2 ** 20;
const PAGES_PER_MB = 16;
/** What the engine's build starts with, and the most that it can address. */
const [LEAST_MB, MOST_MB] = [16, 2048];
const STACK_BYTES = 2 * MB;
const MAX_LOGGED_CHARS = 256_000;
/** About what the supervisor holds for an unanswered call, besides its text. */
const BYTES_PER_CALL = 2000;

const { start, memoryMb } = workerData as ThreadData;
const port = parentPort as MessagePort;
const post = (message: FromThread): void => port.postMessage(message);

let isOutOfMemory = false;
/** The engine makes a failed allocation an error that a script can catch, and `parallel` would make that a quiet null. */
class WatchedMemory extends WebAssembly.Memory {
  override grow(pages: number): number {
    isOutOfMemory = true;
    const before = super.grow(pages);
    isOutOfMemory = false;
    return before;
  }
}

const maximum = Math.min(Math.max(memoryMb, LEAST_MB), MOST_MB) * PAGES_PER_MB;
const wasmMemory = new WatchedMemory({ initial: LEAST_MB * PAGES_PER_MB, maximum });
const { default: variant } = await import('@jitl/quickjs-ng-wasmfile-release-sync');
const engine = await newQuickJSWASMModuleFromVariant(newVariant(variant as never, { wasmMemory }));
const runtime = engine.newRuntime({ maxStackSizeBytes: STACK_BYTES });
const vm = runtime.newContext();

let calls: string[] = [];
let calledBytes = 0;
let logged = 0;
let end: FromThread | undefined;
const isOverLimit = (): boolean => isOutOfMemory || calledBytes > memoryMb * MB;
runtime.setInterruptHandler(isOverLimit);

function say(type: 'log' | 'note', text: string): void {
  const room = MAX_LOGGED_CHARS - logged;
  logged += text.length + 20;
  if (room > 0) post({ type, text: text.slice(0, room) });
  if (room > 0 && logged >= MAX_LOGGED_CHARS) post({ type: 'log', text: '[Further output is dropped.]' });
}

const bridge: Record<keyof Bridge, (...texts: string[]) => unknown> = {
  call(json = '') {
    calledBytes += json.length + BYTES_PER_CALL;
    if (!isOverLimit()) calls.push(json);
  },
  log: (text = '') => say('log', text),
  note: (text = '') => say('note', text),
  returned(json = '') {
    end ??= { type: 'returned', json };
  },
  threw(text = '') {
    end ??= /(Internal|Range)Error: (out of memory|string too long|invalid string length)/.test(text)
      ? { type: 'out-of-memory' }
      : { type: 'threw', text };
  },
  intl: (json = '') => vm.newString(callIntl(json)),
  compile(code = '', name = '') {
    const compiled = vm.evalCode(code, name, { type: 'global', strict: true });
    return compiled.error ?? compiled.value;
  },
};

const handle = vm.newObject();
for (const [name, serve] of Object.entries(bridge))
  vm.setProp(
    handle,
    name,
    vm.newFunction(
      name,
      (...values) => serve(...values.map((value) => vm.getString(value))) as QuickJSHandle | undefined,
    ),
  );
const guest = readFileSync(new URL('./guest/main.js', import.meta.url), 'utf8');
const install = vm.unwrapResult(vm.evalCode(`(() => { ${guest}\nreturn guest.install })()`, 'offshoot'));
const receive = vm.unwrapResult(vm.callFunction(install, vm.undefined, handle));

/** Lets the script go as far as it can on one more message. */
function advance(json: string): void {
  try {
    vm.newString(json).consume((text) => vm.unwrapResult(vm.callFunction(receive, vm.undefined, text)).dispose());
    runtime.executePendingJobs().unwrap();
  } catch (error) {
    if (!isOverLimit()) throw error;
  }
}

function report(taken: number): void {
  post(isOverLimit() ? { type: 'out-of-memory' } : (end ?? { type: 'waiting', calls, taken }));
  calls = [];
}

port.on('message', (deliveries: string[]) => {
  let taken = 0;
  for (const delivery of deliveries) {
    taken++;
    calledBytes -= BYTES_PER_CALL;
    advance(delivery);
    if (calls.length > 0 || end || isOverLimit()) break;
  }
  report(taken);
});
advance(start);
report(0);
