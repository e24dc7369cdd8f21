// TypeScript declares this only with the browser's globals.
declare namespace WebAssembly {
  class Memory {
    constructor(pages: { initial: number; maximum: number });
    grow(pages: number): number;
  }
}
