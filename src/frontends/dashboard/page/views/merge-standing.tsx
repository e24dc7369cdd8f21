import type { VNode } from 'preact';
import { branchIn, type SubagentResult } from '../../../../contract/result.js';
import type { Row } from '../model/row.js';
import { isMergeable, merged, mergeResults } from '../state.js';
import { ChildLink } from './child-link.js';

/** Whether a child's edits are merged, and if not, why. A mender's go as its task's do. */
export function MergeStanding({ row, result }: { row: Row; result: SubagentResult }): VNode {
  const merge = merged.value.get(row.id);
  const latest = mergeResults.value.get(row.id);
  const branch = branchIn(result.artifacts);
  if (merge) {
    return (
      <p class="diagnostic" data-status="completed">
        Merged into <code>{merge.branch}</code> as <code>{merge.commit.slice(0, 10)}</code>
        {merge.id !== row.id ? (
          <>
            , as the fix of <ChildLink id={merge.id} />
          </>
        ) : (
          merge.mender && (
            <>
              , with the fix of <ChildLink id={merge.mender} />
            </>
          )
        )}
      </p>
    );
  }
  const place = row.hasEdits && (
    <>
      Its edits are{' '}
      {branch ? (
        <>
          on <code>{branch}</code>
        </>
      ) : (
        'in a patch'
      )}
      .
    </>
  );
  if (latest?.diagnostic) {
    return (
      <div
        class="diagnostic text"
        data-status={latest.status === 'conflict' || latest.status === 'check-failed' ? 'error' : 'timeout'}
      >
        <b>
          Not merged into <code>{latest.into}</code>
          {latest.status !== 'merged' && `: ${latest.status}`}.
        </b>{' '}
        {latest.diagnostic}
        {latest.id === row.id && place && <p>{place}</p>}
      </div>
    );
  }
  if (!row.hasEdits) return <p class="muted">It left no branch, so there is no diff. It changed:</p>;
  if (isMergeable(row) || !row.parent) return <p class="muted">Not merged. {place}</p>;
  return (
    <p class="muted">
      It worked for <ChildLink id={row.parent.id} />, and a merge takes only that task's edits.
    </p>
  );
}
