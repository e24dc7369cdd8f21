// What this machine has, for a front door that must choose before there is a runtime.
export { isInstalled } from '../../providers/external/index.js';
export { baseEnvironment } from '../process/environment.js';
export { findGit } from '../workspace/git/git.js';
export { canConfine } from '../workspace/sandbox/confine.js';
