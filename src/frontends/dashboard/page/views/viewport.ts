// For a list in which only the rows in view exist.
import { useSignal } from '@preact/signals';
import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export const ROW_HEIGHT = 28;
export const OVERSCAN = 8;

export const rowBox = (place: number): { top: string; height: string } => ({
  top: `${place * ROW_HEIGHT}px`,
  height: `${ROW_HEIGHT}px`,
});

interface Viewport {
  scroller: RefObject<HTMLDivElement | null>;
  top: number;
  height: number;
  width: number;
  measure(): void;
  /** Scrolls no further than it must. `headHeight` is what stays in view above the rows. */
  reveal(place: number, headHeight?: number): void;
}

export function useViewport(): Viewport {
  const scroller = useRef<HTMLDivElement>(null);
  const box = useSignal({ top: 0, height: 0, width: 0 });
  function measure(): void {
    const { scrollTop: top, clientHeight: height, clientWidth: width } = scroller.current as HTMLDivElement;
    box.value = { top, height, width };
  }
  function reveal(place: number, headHeight = 0): void {
    const element = scroller.current as HTMLDivElement;
    const top = place * ROW_HEIGHT;
    element.scrollTop = Math.min(
      top,
      Math.max(element.scrollTop, top + headHeight + ROW_HEIGHT - element.clientHeight),
    );
  }
  useLayoutEffect(() => {
    const observer = new ResizeObserver(measure);
    observer.observe(scroller.current as HTMLDivElement);
    return () => observer.disconnect();
  }, []);
  return { scroller, ...box.value, measure, reveal };
}

/** How many rows a key moves by, where `page` rows are in view. */
export function moveOf({ key, ctrlKey, metaKey, altKey }: KeyboardEvent, page: number): number | undefined {
  const moves: Record<string, number> = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page };
  return ctrlKey || metaKey || altKey ? undefined : moves[key];
}
