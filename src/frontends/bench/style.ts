import { html } from './html.js';

export const STYLE = html`
:root {
  color-scheme: light dark;
  --page: light-dark(#f6f7f8, #0d1014); --panel: light-dark(#fff, #14181e); --line: light-dark(#e1e4e9, #252c35);
  --text: light-dark(#1a1e24, #e3e7ed); --muted: light-dark(#636c79, #8d97a5);
  --good: light-dark(#17805a, #35b985); --bad: light-dark(#cf2f3e, #f7626e);
}
* { box-sizing: border-box }
body {
  max-width: 68rem; margin: 0 auto; padding: 2.5rem 1.25rem; background: var(--page); color: var(--text);
  font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
h1 { margin: .25rem 0 .5rem; font-size: 1.6rem; line-height: 1.25; letter-spacing: -.01em }
h2 { margin: 0 0 .75rem; font-size: .95rem }
p { margin: 0 } p, small, h2 span { color: var(--muted); font-weight: 400 }
header { margin-bottom: 1.5rem } footer { margin-top: 1.25rem; font-size: .85rem }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)) }
section { padding: 1.1rem 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--panel) }
.wide { grid-column: 1 / -1; overflow-x: auto }
.bars { display: grid; grid-template-columns: fit-content(30%) 1fr auto; gap: .55rem .75rem; align-items: center }
.bars b { font-weight: 500; text-align: right }
.track { position: relative; height: 1rem }
.track i { position: absolute; inset: 0 auto 0 0; border-radius: 3px; background: var(--side) }
.track i + i { opacity: .3 }
svg text { fill: var(--muted); font-size: 13px } svg .name { fill: var(--text) } svg .grid { stroke: var(--line) }
table { width: 100%; border-collapse: collapse }
th, td { padding: .45rem .75rem; text-align: right; vertical-align: top; font-weight: 400 }
tr > :first-child { padding-left: 0; text-align: left }
thead th { font-weight: 600 } tbody tr { border-top: 1px solid var(--line) }
.figures :is(th, td) { white-space: nowrap } .figures tbody th { color: var(--muted) }
.answers { table-layout: fixed; min-width: 40rem } .answers :is(th, td) { text-align: left }
summary { cursor: pointer; color: var(--bad) } summary.completed { color: var(--good) }
pre { margin: .4rem 0 0; white-space: pre-wrap; font: 13px/1.45 ui-monospace, Menlo, Consolas, monospace }
`;
