// A history is some tasks, a mender and a list of actions. A lane plays one after another.
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { COMMANDS } from './commands.mjs';
import { Fault, noProcessIsLeft } from './invariants.mjs';
import { MENDERS } from './menders.mjs';
import { Model } from './model.mjs';
import { Offshoot } from './offshoot.mjs';
import { Project } from './project.mjs';
import { APPROVED_TOOL, EDITS, IN_PLACE } from './tasks.mjs';
import { act, userAction } from './user.mjs';

/** Tasks meet only where they touch the same file, so most histories draw theirs from one of these. */
const RIVALS = [['text'], ['tool', 'text'], ['binary'], ['lock'], ['link'], ['modify', 'rename', 'delete'], ['clash']];

const tasksOf = (kinds) => fc.array(fc.constantFrom(...kinds), { minLength: 1, maxLength: 3 });

const SETTINGS = {
  worktrees: {
    kinds: fc.oneof(tasksOf(Object.keys(EDITS)), fc.constantFrom(...RIVALS).chain(tasksOf)),
    check: fc.constantFrom('none', 'tasks', 'tasks', 'merge'),
    mender: fc.constantFrom('honest', ...Object.keys(MENDERS)),
    /** Each task comes after the one before it. */
    isChain: fc.constantFrom(false, false, false, true),
  },
  inPlace: { kinds: tasksOf(Object.keys(IN_PLACE)) },
};

function historyOf(family, maxLength) {
  const command = (type) => fc.record({ type: fc.constant(type), ...COMMANDS[type].fields(family) });
  const types = Object.keys(COMMANDS).filter((type) => COMMANDS[type][family]);
  const anyCommand = fc.oneof(...types.map((type) => ({ weight: COMMANDS[type][family], arbitrary: command(type) })));
  const after = (arbitrary, maxLength) => fc.tuple(fc.array(userAction(family, false), { maxLength }), arbitrary);
  const actions = fc.tuple(after(command('run'), 1), fc.array(after(anyCommand, 2), { minLength: 1, maxLength }));
  return fc.record({ ...SETTINGS[family], actions: actions.map((nested) => nested.flat(3)) });
}

export const history = fc.oneof(
  { weight: 3, arbitrary: historyOf('worktrees', 2) },
  { weight: 2, arbitrary: historyOf('inPlace', 3) },
);

/** Without reduces, `after`, `revise` and `tell`. */
export function plain({ isChain, actions, ...settings }) {
  const kept = actions.filter(({ type }) => type !== 'revise');
  const simplify = ({ during, ...action }) => ({
    ...action,
    reduces: false,
    ...(during?.type !== 'tell' && { during }),
  });
  return { ...settings, actions: kept.map(simplify) };
}

export class Lane {
  #played = 0;

  /** `count` is told of what happens, so that a run can show that its histories reach each feature. */
  static async open(folder, { library, approves, count }) {
    mkdirSync(folder);
    const model = await new Model().start();
    const project = new Project(folder);
    const state = join(folder, 'state');
    const models = { default: { baseUrl: model.server.url, model: 'scripted' } };
    const config = { cwd: project.cwd, state, models, agents: [], sandbox: 'full-access', concurrency: 2 };
    if (approves) config.approve = [APPROVED_TOOL];
    const [offshoot, rival] = ['home', 'rival'].map(
      (name) => new Offshoot(join(folder, name), model.gate, { library, config }),
    );
    model.allowed = approves ? [] : undefined;
    offshoot.on('question', async (question, allow) => {
      await model.reach('approval');
      model.allowed.push(JSON.stringify(question.arguments));
      allow();
    });
    return Object.assign(new Lane(), { state, parts: { model, project, offshoot, rival, count } });
  }

  /** Throws the first fault. */
  async play({ actions, ...settings }) {
    const { model, project, offshoot } = this.parts;
    await project.reset();
    model.reset(settings.mender);
    const targets = { out: new Map(), second: new Map() };
    const world = {
      ...this.parts,
      settings,
      name: `job-${this.#played++}`,
      versions: [0, 0, 0],
      runs: [],
      /** Counts whatever may be a reason to do a task again. */
      changes: 0,
      /** By mark, how things stood when a task last completed. */
      completed: new Map(),
      /** By mark, the edits that are known to be on a target. */
      onTarget: (name) => targets[name],
      /** What the named reduces have answered. */
      reduced: new Set(),
      /** What `revise` has asked for, each as a task with the `id` and the label (`of`) of the one that it revises. */
      revisions: [],
      /** The marks of tasks that were done again on a checkout which had their earlier edit. */
      repeated: new Set(),
      hasReverted: false,
      usersFiles: project.snapshot(),
    };
    try {
      for (const action of actions) await (COMMANDS[action.type]?.apply ?? act)(world, action);
      noProcessIsLeft(await offshoot.commandsLeft());
    } catch (error) {
      // What a fault has left must not be blamed on the next history.
      if (!this.keepsFaults) await this.#clear();
      throw error;
    }
  }

  /** A runtime may keep spare worktrees, but only until it closes. */
  async close() {
    const { model, offshoot, rival } = this.parts;
    const left = await Promise.all([offshoot.end(), rival.end()]).finally(() => model.close());
    noProcessIsLeft(left.flat());
    const home = join(this.state, 'worktrees');
    const worktrees = existsSync(home) ? readdirSync(home).filter((name) => existsSync(join(home, name, '.git'))) : [];
    if (worktrees.length > 0) throw new Fault('6. A worktree is left.', worktrees.join(' '));
  }

  async #clear() {
    await Promise.all([this.parts.offshoot.end('SIGKILL'), this.parts.rival.end('SIGKILL')]);
    rmSync(this.state, { recursive: true, force: true });
  }
}
