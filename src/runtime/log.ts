import type { ProgramLogger } from '../config/schema.js';
import { load } from '../util/files/paths.js';
import type { Logger } from '../util/logger.js';
import type { Redactor } from '../util/text.js';

const LEVELS = ['debug', 'info', 'warn', 'error', 'silent'];

/** Logs to the program's own logger, or else to standard error, from the level in `OFFSHOOT_LOG`. */
export function createLogger(redact: Redactor, own?: ProgramLogger): Logger {
  const wanted = process.env.OFFSHOOT_LOG?.toLowerCase();
  const threshold = LEVELS.indexOf(LEVELS.find((level) => level === wanted) ?? 'warn');
  let logger = own;
  return (level, message, fields = {}) => {
    if (own ? !own.isLevelEnabled(level) : LEVELS.indexOf(level) < threshold) return;
    // Most runs log nothing, and so never load pino.
    logger ??= load('pino')({ name: 'offshoot', level: 'debug' }, process.stderr) as ProgramLogger;
    logger[level](redact(fields), redact(message));
  };
}
