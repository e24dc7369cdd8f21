// The sandboxes of Codex and Claude Code protect a missing path by making an empty file or folder there. These
// stand-ins stay behind if a command is cut off.
import { existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';

const STAND_INS = [
  ...['.git', '.gitconfig', '.gitmodules', '.aws', '.agents', '.codex', '.claude', '.mcp.json', '.idea', '.vscode'],
  ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zprofile', '.ripgreprc'],
];

export const isStandIn = (path: string): boolean => STAND_INS.includes(basename(path)) && isEmpty(path);

function isEmpty(path: string): boolean {
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return stats.isFile() && stats.size === 0;
    return readdirSync(path, { withFileTypes: true }).every(
      (entry) => entry.isDirectory() && isEmpty(join(path, entry.name)),
    );
  } catch {
    return false;
  }
}

const folders = new Map<string, { agents: number; absent: string[] }>();

/** Call what this returns once an agent has gone. Agents in a folder share stand-ins, so the last removes them. */
export function trackStandIns(root: string): () => void {
  const absent = STAND_INS.map((name) => join(root, name)).filter((path) => !existsSync(path));
  const folder = folders.get(root) ?? { agents: 0, absent };
  folders.set(root, folder);
  folder.agents++;
  return () => {
    if (--folder.agents > 0) return;
    folders.delete(root);
    for (const path of folder.absent.filter(isStandIn)) rmSync(path, { recursive: true, force: true });
  };
}
