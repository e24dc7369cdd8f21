import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { duration } from '../format.js';
import type { Series } from '../model/series.js';
import { origin, series, zoom } from '../state.js';
import { colour, theme } from '../theme.js';

interface ChartProps {
  names: (keyof Series)[];
  cap?: number;
  format(value: number): string;
}

const HEIGHT = 64;

/** Values over time. Dragging across it zooms the charts and the timeline. */
export function Chart({ names, cap, format }: ChartProps): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const hovered = useSignal<number | undefined>(undefined);
  const { times } = series.value;
  const values = names.map((name) => series.value[name]);
  const data: uPlot.AlignedData = [times, ...values, times.map(() => cap ?? null)];

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement;
    const hover = ({ cursor }: uPlot): void => {
      hovered.value = cursor.idx ?? undefined;
    };
    const made = new uPlot(optionsFor(names, element.clientWidth, hover), data, element);
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [theme.value]);
  useLayoutEffect(() => plot.current?.setData(data), [times, cap]);

  const point = hovered.value;
  return (
    <div class="chart">
      <div ref={box} role="img" aria-label={`${names.join(' and ')} over time`} />
      {point !== undefined && (
        <small>
          {format(values[0]?.[point] ?? 0)} at {duration((times[point] ?? 0) - origin.value)}
        </small>
      )}
    </div>
  );
}

function optionsFor(names: string[], width: number, hover: (plot: uPlot) => void): uPlot.Options {
  const points = { show: false };
  return {
    width,
    height: HEIGHT,
    padding: [4, 0, 1, 0],
    legend: { show: false },
    axes: [{ show: false }, { show: false }],
    scales: { x: { time: false }, y: { range: (_plot, _min, max) => [0, max || 1] } },
    cursor: { y: false, points, sync: { key: 'run' }, drag: { setScale: false, dist: 4 } },
    series: [
      {},
      ...names.map(colour).map((stroke) => ({ stroke, fill: `${stroke}22`, width: 1.5, points })),
      { stroke: colour('muted'), dash: [4, 4], width: 1, points },
    ],
    hooks: { setCursor: [hover], setSelect: [zoomTo] },
  };
}

function zoomTo(plot: uPlot): void {
  const { left, width } = plot.select;
  const [from, to] = [plot.posToVal(left, 'x'), plot.posToVal(left + width, 'x')];
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  // Each of the synchronised charts hears of the drag, and all give the same range.
  if (to - from >= 1) zoom.value = { from, to };
}
