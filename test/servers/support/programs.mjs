import { join } from 'node:path';

export const VERSIONS = { ollama: '0.24.0', 'llama.cpp': '9222' };

/** Each has a folder of its own, since Ollama would load llama.cpp's libraries and crash. Tools skip node_modules. */
export const folderOf = (name) => join(import.meta.dirname, '../node_modules', `${name}-${VERSIONS[name]}`);
