const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;

/** The first whole number in this JSON that parsing would round. It is nearly always an id. `6.02e23` is not one. */
function longNumberIn(json: string): string | undefined {
  if (!/\d{16}/.test(json)) return undefined;
  for (const [token] of json.matchAll(STRING_OR_NUMBER))
    if (/^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token))) return token;
  return undefined;
}

/** Says what is wrong, if this JSON holds such a number. It leaves out the digits, which may have been rounded already. */
export const inexactIn = (json: string): string | undefined =>
  longNumberIn(json) &&
  'a whole number of 16 digits or more is too long to keep exactly, so it must be given as a string';
