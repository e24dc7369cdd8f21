import type { FileSystem, UserConfig } from './protocol.js';

/** The paths that the user's own permission profile denies, with those of the profiles that it extends. */
export function deniedBy({ default_permissions: first, permissions }: UserConfig): FileSystem {
  const names = new Set(first ? [first] : []);
  let denied: FileSystem = {};
  for (const name of names) {
    const { extends: base, filesystem } = permissions?.[name] ?? {};
    if (base) names.add(base);
    denied = withDenied(denied, filesystem ?? {});
  }
  return denied;
}

/** Lays the denials in `other` over a file system, and takes nothing else from it. */
export function withDenied(filesystem: FileSystem, other: FileSystem): FileSystem {
  const result = { ...filesystem };
  for (const [path, access] of Object.entries(other)) {
    // A profile that denies everything first means to list what is allowed, as ours does.
    if (access === 'deny' && path !== ':root') result[path] = access;
    if (typeof access !== 'object') continue;
    const below = Object.entries(access ?? {}).filter(([, each]) => each === 'deny');
    const ours = result[path] ?? {};
    if (below.length > 0 && ours !== 'deny')
      result[path] = { ...(typeof ours === 'object' ? ours : { '.': String(ours) }), ...Object.fromEntries(below) };
  }
  return result;
}
