import type { Logger as Pino } from 'pino';
import { load } from '../util/files/paths.js';
import type { Logger } from '../util/logger.js';
import type { Redactor } from '../util/text.js';

const LEVELS = ['debug', 'info', 'warn', 'error', 'silent'] as const;

/** Logs to standard error, from the level in `OFFSHOOT_LOG`. Most runs log nothing, and so never load pino. */
export function createLogger(redact: Redactor): Logger {
  const wanted = process.env.OFFSHOOT_LOG?.toLowerCase();
  const threshold = LEVELS.indexOf(LEVELS.find((level) => level === wanted) ?? 'warn');
  let logger: Pino | undefined;
  return (level, message, fields = {}) => {
    if (LEVELS.indexOf(level) < threshold) return;
    logger ??= load('pino')({ name: 'offshoot', level: 'debug' }, process.stderr) as Pino;
    logger[level](redact(fields), redact(message));
  };
}
