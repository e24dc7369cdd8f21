import { invalid } from '../contract/errors.js';

/** `${NAME}` or `${NAME:-default}`, as `.mcp.json` files write a variable. */
export const VARIABLE = /\$\{(\w+)(?::-([^}]*))?\}/g;

export const fillVariables = (text: string, owner: string): string =>
  text.replace(VARIABLE, (_, variable: string, fallback: string | undefined) => {
    const value = process.env[variable] || fallback;
    if (value === undefined) throw invalid(`${owner} needs the variable ${variable}, which is not set.`);
    return value;
  });
