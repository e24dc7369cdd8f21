/** What the scripted model is asked: the last input, and the tool results since. */
export interface Situation {
  prompt: string;
  results: string[];
  seen: string[];
}

export interface Move {
  text: string;
  call?: [tool: string, args: object];
}
