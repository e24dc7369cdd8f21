import { conforms } from './suite/index.js';
import { codex } from './support/subjects.js';

conforms(codex);
