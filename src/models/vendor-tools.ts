import type { ModelConfig } from '../config/schema.js';
import type { TokenCounts } from '../contract/usage.js';

/** The tools that the vendor runs itself, from `options.tools`, and then the child's. Nothing if there are none. */
export function withVendorTools<Tool>({ options }: ModelConfig, tools: Tool[]): Tool[] | undefined {
  const all = [...([options?.tools ?? []].flat() as Tool[]), ...tools];
  return all.length > 0 ? all : undefined;
}

/** Counts the calls that have a fee, from the names of the vendor's tools that a reply has used. */
export function searchesIn(names: string[]): Pick<TokenCounts, 'webSearches' | 'fileSearches'> {
  const count = (pattern: RegExp): number => names.filter((name) => pattern.test(name)).length;
  const [webSearches, fileSearches] = [count(/(web|google)_?search/i), count(/file_?search/i)];
  return { ...(webSearches && { webSearches }), ...(fileSearches && { fileSearches }) };
}
