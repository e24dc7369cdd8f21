import { lstatSync, type Stats } from 'node:fs';

/** For each file of a folder, a text that changes when the file does. Two scans share those of an unchanged folder. */
export interface Stamps {
  files: Map<string, string>;
  folders: Map<string, Stamps>;
  /** Of the files here and below. */
  count: number;
}

/** The files' stamps by path, without the folders that `other` shares. */
export function stampsApartFrom(stamps: Stamps, other?: Stamps, all = new Map<string, string>()): Map<string, string> {
  if (stamps === other) return all;
  for (const [path, stamp] of stamps.files) all.set(path, stamp);
  for (const [path, inner] of stamps.folders) stampsApartFrom(inner, other?.folders.get(path), all);
  return all;
}

export const stampOf = (stats: Stats | undefined): string =>
  stats ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : '';

export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}
