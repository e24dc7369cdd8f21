import type { ComponentChildren, VNode } from 'preact';
import { type BatchStatus, describeBatch } from '../../../../contract/batch.js';
import { endingText, problemsText } from '../../../../contract/fix.js';
import type { PullRequest } from '../../../../contract/merge.js';
import type { RunDetails } from '../../api.js';
import { count, counted } from '../format.js';
import { isLive, now } from '../state.js';

/** Where the run stands, apart from its children. */
export function Banners({ run: { holdups, batches, fix, merge, pullRequest } }: { run: RunDetails }): VNode {
  return (
    <>
      {holdups.map((holdup, index) => (
        <Banner key={index} title="Held up" status="timeout">
          {holdup}
        </Banner>
      ))}
      {batches.map((batch, index) => (
        <Batch key={index} {...batch} />
      ))}
      {fix && <Fix {...fix} />}
      {merge?.isUnderWay && (
        <Banner title="Merging" status="running">
          into <code>{merge.into}</code>
        </Banner>
      )}
      {merge?.failure && (
        <Banner title="Not merged" status="error">
          {merge.failure}
        </Banner>
      )}
      {pullRequest && <Sent {...pullRequest} />}
    </>
  );
}

const Banner = ({ title, status, children }: { title: string; status: string; children: ComponentChildren }): VNode => (
  <div class="banner" data-status={status}>
    <b>{title}</b> <div>{children}</div>
  </div>
);

const Batch = (batch: BatchStatus): VNode => (
  <Banner title="Batch" status="awaiting">
    {isLive.value
      ? describeBatch(batch, now.value)
      : `${count(batch.finished)} of ${count(batch.requests)} had finished when the run stopped. The batch goes on, and Resume collects it.`}
    <progress aria-label="Finished requests" value={batch.finished} max={batch.requests} />
  </Banner>
);

function Fix({
  command,
  ending,
  byPass,
  left,
  problems,
  suppressions,
  deleted,
}: NonNullable<RunDetails['fix']>): VNode {
  const hasDoubts = suppressions + deleted.length > 0;
  const status = ending === null ? 'running' : ending !== 'passed' ? 'error' : hasDoubts ? 'timeout' : 'completed';
  const sentences = [
    ending && endingText(ending),
    ending && ending !== 'passed' && `It still fails, with ${problemsText(left)}.`,
    byPass.length > 0 && `Problems by pass: ${[...byPass, ...(ending ? [left] : [])].map(count).join(' → ')}.`,
    suppressions > 0 && `${counted(suppressions, 'suppression comment')} added.`,
    deleted.length > 0 && `${counted(deleted.length, 'file')} deleted: ${deleted.join(', ')}.`,
  ];
  return (
    <Banner title="Fix" status={status}>
      <code>{command}</code>
      <p>{sentences.filter(Boolean).join(' ')}</p>
      {problems.length > 0 && (
        <details>
          <summary>
            {problems.length < left ? `The first ${count(problems.length)} that are left` : 'What is left'}
          </summary>
          <p class="text printed">{problems.join('\n')}</p>
        </details>
      )}
    </Banner>
  );
}

const Sent = ({ url, status, diagnostic }: PullRequest): VNode => (
  <Banner title="Pull request" status={status === 'failed' ? 'error' : status === 'skipped' ? 'timeout' : 'completed'}>
    {url && /^https?:\/\//.test(url) ? (
      <a class="link" href={url} target="_blank" rel="noreferrer">
        {url}
      </a>
    ) : (
      url
    )}{' '}
    {diagnostic}
  </Banner>
);
