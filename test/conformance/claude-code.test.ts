import { conforms } from './suite/index.js';
import { claudeCode } from './support/subjects.js';

conforms(claudeCode);
