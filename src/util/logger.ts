/** Writes a line for whoever operates Offshoot. A child's own log is something else: see `log.ts`. */
export type Logger = (level: 'debug' | 'info' | 'warn' | 'error', message: string, fields?: object) => void;
