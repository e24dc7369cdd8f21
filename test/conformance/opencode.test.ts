import { conforms } from './suite/index.js';
import { opencode } from './support/subjects.js';

conforms(opencode);
