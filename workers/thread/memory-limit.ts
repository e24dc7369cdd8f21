import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MB } from '../../src/pool/protocol.js';

/** V8 limits a thread's heap, but not its Buffers. This counts both. */
export class MemoryLimit {
  private readonly limit: number;
  private bytes = 0;

  constructor(
    memoryMb: number,
    private readonly onPassed: () => void,
  ) {
    this.limit = memoryMb * MB;
  }

  /** Whether the thread held little enough, when it was last checked, to be given to another child. */
  get leavesRoom(): boolean {
    return this.bytes < Math.max(this.limit / 4, 32 * MB);
  }

  /** Garbage is not held against a child. */
  check(): void {
    this.bytes = memoryInUse();
    // Buffers are freed by the collection after the one that finds them dead.
    for (let round = 0; round < 2 && this.bytes > this.limit; round++) {
      collectGarbage();
      this.bytes = memoryInUse();
    }
    if (this.bytes > this.limit) this.onPassed();
  }
}

/** The flag is set only now, since any flag slows a host's start. */
function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc()');
}

function memoryInUse(): number {
  const { used_heap_size, external_memory } = getHeapStatistics();
  return used_heap_size + external_memory;
}
