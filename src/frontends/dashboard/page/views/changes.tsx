import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useEffect, useMemo } from 'preact/hooks';
import { describeArtifact, isChange, type SubagentResult } from '../../../../contract/result.js';
import { messageOf } from '../../../../util/errors.js';
import { type DiffPage, MAX_DIFF_CHARS } from '../../api.js';
import { connection, get } from '../client.js';
import { count } from '../format.js';
import { type FileDiff, filesOf } from '../model/diff.js';
import type { Row } from '../model/row.js';
import { merged } from '../state.js';
import { Label } from './label.js';

/** In a longer diff, each file starts folded. */
const UNFOLDED_LINES = 1500;
const LINE_KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** What a child's latest result changed, and whether that is merged. */
export function Changes({ row, result }: { row: Row; result: SubagentResult }): VNode {
  const merge = merged.value.get(row.id);
  const branch = result.artifacts.find((each) => each.type === 'branch')?.name;
  const others = result.artifacts
    .filter(isChange)
    .filter(({ type }) => !row.hasEdits || !['file', 'branch', 'patch'].includes(type));
  return (
    <div class="panel" role="tabpanel" aria-label="Changes">
      {merge ? (
        <p class="diagnostic" data-status="completed">
          Merged into <code>{merge.branch}</code> as <code>{merge.commit.slice(0, 10)}</code>
        </p>
      ) : row.hasEdits ? (
        <p class="muted">Not merged. Its edits are {branch ? <code>on {branch}</code> : 'in a patch'}.</p>
      ) : (
        <p class="muted">It left no branch, so there is no diff. It changed:</p>
      )}
      {row.hasEdits && <Diff key={result} id={row.id} commit={merge?.commit} />}
      {others.map(describeArtifact).map((text) => (
        <code key={text} class="text">
          {text}
        </code>
      ))}
    </div>
  );
}

function Diff({ id, commit }: { id: string; commit: string | undefined }): VNode {
  const page = useSignal<DiffPage | undefined>(undefined);
  const problem = useSignal('');
  const isUp = connection.value === 'up';
  useEffect(() => {
    const leaving = new AbortController();
    get<DiffPage>(`children/${id}/diff`, leaving.signal).then(
      (found) => {
        page.value = found;
      },
      (error) => {
        if (!leaving.signal.aborted) problem.value = messageOf(error);
      },
    );
    return () => leaving.abort();
  }, [commit, isUp]);
  const files = useMemo(() => filesOf(page.value?.diff ?? ''), [page.value]);
  if (!page.value) return <p class="empty">{problem.value || 'Loading…'}</p>;
  if (page.value.diff === null) return <p class="empty">Its branch cannot be found, so there is no diff.</p>;
  const isShort = files.reduce((sum, { lines }) => sum + lines.length, 0) <= UNFOLDED_LINES;
  return (
    <>
      {files.map((file) => (
        <File key={file.path} file={file} startsOpen={isShort} />
      ))}
      {page.value.isCut && <p class="muted">Only the first {count(MAX_DIFF_CHARS)} characters are shown.</p>}
    </>
  );
}

function File({ file, startsOpen }: { file: FileDiff; startsOpen: boolean }): VNode {
  const isOpen = useSignal(startsOpen);
  return (
    <details
      class="call"
      open={isOpen.value}
      onToggle={({ currentTarget }) => {
        isOpen.value = currentTarget.open;
      }}
    >
      <summary>
        <Label text={file.path} />
        <small class="clip">{file.remark}</small>
        {file.added > 0 && <b class="added">+{count(file.added)}</b>}
        {file.removed > 0 && <b class="removed">−{count(file.removed)}</b>}
      </summary>
      {isOpen.value && file.lines.length > 0 && (
        <div class="diff">
          {file.lines.map((line, index) => (
            <p key={index} class={LINE_KINDS[line.charAt(0)]}>
              {line}
            </p>
          ))}
        </div>
      )}
    </details>
  );
}
