import type { VNode } from 'preact';
import { MAX_COUNTED } from '../../api.js';
import { children, count, when } from '../format.js';
import { fail, runId, runs } from '../state.js';
import { loadOlderRuns } from '../sync.js';
import { switchTheme, theme } from '../theme.js';
import { Label } from './label.js';

export function Sidebar(): VNode {
  return (
    <nav class="sidebar" aria-label="Runs">
      <a class="brand" href="/#" title="Follow the latest run">
        <img src="/icon.svg" alt="" width="20" height="20" />
        Offshoot
      </a>
      <div class="runs">
        {runs.value?.runs.map((run) => (
          <a key={run.id} href={`#run=${run.id}`} aria-current={run.id === runId.value ? 'page' : undefined}>
            <i class="dot" data-status={run.state} role="img" aria-label={run.state} title={run.state} />
            <Label text={run.label || run.id} />
            <small class="clip">
              {run.children === null ? `${count(MAX_COUNTED)}+ children` : children(run.children)} ·{' '}
              {when(run.createdAt)}
            </small>
          </a>
        ))}
        {typeof runs.value?.next === 'number' && (
          <button type="button" class="quiet" onClick={() => loadOlderRuns().catch(fail)}>
            Older runs
          </button>
        )}
      </div>
      <footer>
        <p>
          <kbd>↑</kbd>
          <kbd>↓</kbd> move <kbd>/</kbd> search
        </p>
        <p>
          <kbd>@</kbd> message <kbd>esc</kbd> back
        </p>
        <button type="button" onClick={switchTheme}>
          {theme.value === 'dark' ? 'Light theme' : 'Dark theme'}
        </button>
      </footer>
    </nav>
  );
}
