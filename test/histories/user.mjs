// What the user does to the repository, between commands and during them. To add an action, add a row.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { isIn, ownFile } from './tasks.mjs';

export const target = fc.constantFrom('out', 'out', 'out', 'second');

/** From a clone, so that the checkout stays as it is. */
const onBranch = (branch, script) =>
  `rm -rf ../mine; git clone -qs --template= -b ${branch} . ../mine && cd ../mine && ${script} && git push -q origin ${branch}`;

function save({ project, usersFiles }, path, line) {
  const old = project.read(path);
  const text = path === 'local/rule.sh' ? (old === 'true\n' ? 'false\n' : 'true\n') : `${old}# ${line}\n`;
  writeFileSync(join(project.cwd, path), text);
  usersFiles[path] = text;
}

const inCheckout = (script) => async (world, action) => {
  await world.project.sh(script(action, world));
  world.usersFiles = world.project.snapshot({ isAtWork: true });
};

/** `worktrees` and `inPlace` are an action's weights in histories of such tasks. One that is `between` commands never runs during one. */
export const USER_ACTIONS = {
  save: {
    worktrees: 2,
    fields: { path: fc.constantFrom('data.txt', 'notes.txt') },
    apply: (world, { path }) => save(world, path, `user ${world.changes}`),
  },
  'save-input': {
    inPlace: 8,
    fields: { path: fc.constantFrom('data.txt', 'tests/old.sh', 'tests/mine.sh', 'local/rule.sh', 'local/note') },
    apply: (world, { path }) => save(world, path, `user ${world.changes}`),
  },
  'save-edited': {
    inPlace: 1,
    between: true,
    fields: { index: fc.nat(2) },
    apply: (world, { index }) => save(world, ownFile(index), `user ${world.changes}`),
  },
  stage: { worktrees: 1, inPlace: 3, apply: inCheckout(() => 'git add data.txt notes.txt tests') },
  commit: {
    worktrees: 3,
    inPlace: 3,
    apply: inCheckout((_, { changes }) => `git commit -q --allow-empty -m 'Change ${changes}' data.txt notes.txt`),
  },
  'save-and-commit': {
    worktrees: 4,
    apply: inCheckout((_, { changes }) => `echo user ${changes} >> data.txt; git commit -qam 'Change ${changes}'`),
  },
  discard: { worktrees: 1, inPlace: 2, apply: inCheckout(() => 'git checkout -q HEAD -- data.txt notes.txt') },
  switch: {
    worktrees: 2,
    inPlace: 1,
    fields: { branch: fc.constantFrom('other', 'main', 'out') },
    apply: inCheckout(({ branch }) => `git switch -q ${branch} || { [ ${branch} = other ] && git switch -qc other; }`),
  },
  'merge-target': {
    worktrees: 2,
    fields: { target },
    apply: inCheckout(({ target }) => `git merge -q --no-edit ${target} || git merge --abort`),
  },
  'commit-on-target': {
    worktrees: 4,
    fields: { target, path: fc.constantFrom('notes.txt', 'deps.lock', 'mine.txt') },
    async apply(world, { target, path }) {
      const mark = `user${world.changes}`;
      const script = `echo ${mark}s0 >> ${path} && git add -A && git commit -qm Mine`;
      if (await world.project.sh(onBranch(target, script))) world.onTarget(target).set(mark, { mark });
    },
  },
  revert: {
    worktrees: 4,
    between: true,
    fields: { target, skip: fc.nat(1) },
    async apply(world, { target, skip }) {
      const script = `git revert --no-edit "$(git rev-list -1 --skip=${skip} --grep=^Offshoot-Task: HEAD)"`;
      if (!(await world.project.sh(onBranch(target, script)))) return;
      const { files } = await world.project.clone(target);
      for (const [mark, task] of world.onTarget(target)) if (!isIn(files, task)) world.onTarget(target).delete(mark);
      world.hasReverted = true;
    },
  },
  /** As in a fresh clone. */
  'keep-only-on-remote': {
    worktrees: 2,
    between: true,
    fields: { target },
    apply: ({ project }, { target }) =>
      project.sh(`git update-ref refs/remotes/origin/${target} refs/heads/${target} && git branch -qD ${target}`),
  },
  reword: {
    worktrees: 2,
    inPlace: 1,
    between: true,
    fields: { index: fc.nat(2) },
    apply: ({ versions }, { index }) => versions[index]++,
  },
};

export function userAction(family, isDuring) {
  const rows = Object.entries(USER_ACTIONS).filter(([, row]) => row[family] && !(isDuring && row.between));
  return fc.oneof(
    ...rows.map(([type, row]) => ({
      weight: row[family],
      arbitrary: fc.record({ type: fc.constant(type), ...row.fields }),
    })),
  );
}

export async function act(world, action) {
  world.changes++;
  await USER_ACTIONS[action.type].apply(world, action);
}
