import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { readText, shortPath } from '../../../config/text.js';
import { invalid } from '../../../contract/errors.js';
import { textOf } from '../../../contract/message.js';
import { unknownName } from '../../../contract/parse.js';
import type { ScriptSource, ScriptText } from '../../../contract/workflow.js';
import { attempt, messageOf } from '../../../util/errors.js';
import { pathsIn } from '../../../util/files/io.js';
import { repositoryOf, upFrom } from '../../../util/files/paths.js';
import { Access, type AccessScope } from '../../../workspace/sandbox/access.js';
import type { ChildStatus } from '../../child/status.js';
import { parseScript } from './parse.js';

/** Whoever has a `sandbox` may name only a file that it could read with its tools. */
export function readScript(source: ScriptSource, asker: AccessScope | { cwd: string }): ScriptText {
  if (typeof source === 'string') return { text: source };
  const file = fileOf(source, asker);
  return { text: readText(file), file };
}

/** What a workflow's file holds now, if that is not the script that it ran. Throws if the new one cannot be run. */
export function mendedScript({
  descriptor: { scriptFile },
  task,
}: Pick<ChildStatus, 'descriptor' | 'task'>): string | undefined {
  const text = scriptFile && attempt(() => readText(scriptFile));
  if (!text || text === textOf(task)) return undefined;
  try {
    parseScript(text);
  } catch (error) {
    throw invalid(`${shortPath(scriptFile)}: ${messageOf(error)}`);
  }
  return text;
}

function fileOf(source: Exclude<ScriptSource, string>, asker: AccessScope | { cwd: string }): string {
  if ('name' in source) return savedAs(source.name, asker.cwd);
  const { scriptPath } = source;
  return 'sandbox' in asker ? new Access(asker).resolve(scriptPath, 'read') : resolve(asker.cwd, scriptPath);
}

/** From the working folder up to the root of its repository, and then the user's own. The nearest wins. */
function savedAs(name: string, cwd: string): string {
  const above = upFrom(cwd);
  const folders = [...above.slice(0, above.indexOf(repositoryOf(cwd) ?? cwd) + 1), homedir()];
  const files = folders.flatMap((folder) => pathsIn(join(folder, '.claude', 'workflows')).sort());
  const names = new Set<string>();
  for (const file of files.filter((each) => /\.m?js$/i.test(each))) {
    const text = attempt(() => readText(file)) ?? '';
    try {
      const script = parseScript(text);
      if (script.name === name) return file;
      names.add(script.name);
    } catch (error) {
      // Otherwise a typo in the one that was meant would run a namesake from further away.
      if (/\bname["']?\s*:\s*(["'`])(.*?)\1/.exec(text)?.[2] === name)
        throw invalid(`${shortPath(file)}: ${messageOf(error)}`);
    }
  }
  throw invalid(`${unknownName('workflow', name, [...names])} A script in .claude/workflows goes by its meta.name.`);
}
