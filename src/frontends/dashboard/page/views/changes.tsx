import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { describeArtifact, isChange, type SubagentResult } from '../../../../contract/result.js';
import { type DiffPage, MAX_DIFF_CHARS } from '../../api.js';
import { useFetched } from '../fetched.js';
import { count } from '../format.js';
import { type FileDiff, filesOf } from '../model/diff.js';
import type { Row } from '../model/row.js';
import { merged } from '../state.js';
import { Label } from './label.js';
import { MergeStanding } from './merge-standing.js';
import { Revise } from './revise.js';

/** In a longer diff, each file starts folded. */
const UNFOLDED_LINES = 1500;
const LINE_KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** What a child's latest result changed, and whether that is merged. */
export function Changes({ row, result }: { row: Row; result: SubagentResult; version: number }): VNode {
  const merge = merged.value.get(row.id);
  const others = result.artifacts
    .filter(isChange)
    .filter(({ type }) => !row.hasEdits || !['file', 'branch', 'patch'].includes(type));
  const mayRevise = !row.parent && !row.isOpen && !row.isWorkflow && !result.reduced && !result.blockedBy;
  return (
    <div class="panel" role="tabpanel" aria-label="Changes">
      <MergeStanding row={row} result={result} />
      {/* A mender's branch is deleted, and its fix is then in its task's commit. */}
      {row.hasEdits && <Diff key={result} id={merge?.id ?? row.id} commit={merge?.commit} />}
      {others.map(describeArtifact).map((text) => (
        <code key={text} class="text">
          {text}
        </code>
      ))}
      {mayRevise && <Revise id={row.id} />}
    </div>
  );
}

function Diff({ id, commit }: { id: string; commit: string | undefined }): VNode {
  const { value: page, problem } = useFetched<DiffPage>(`children/${id}/diff`, commit);
  const files = useMemo(() => filesOf(page?.diff ?? ''), [page]);
  if (!page) return <p class="empty">{problem || 'Loading…'}</p>;
  if (page.diff === null) return <p class="empty">Its branch cannot be found, so there is no diff.</p>;
  const isShort = files.reduce((sum, { lines }) => sum + lines.length, 0) <= UNFOLDED_LINES;
  return (
    <>
      {/* A task that was revised after it was merged may have one file twice. */}
      {files.map((file, place) => (
        <File key={`${place} ${file.path}`} file={file} startsOpen={isShort} />
      ))}
      {page.isCut && <p class="muted">Only the first {count(MAX_DIFF_CHARS)} characters are shown.</p>}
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
