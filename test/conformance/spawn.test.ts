import { conforms } from './suite/index.js';
import { spawn } from './support/subjects.js';

conforms(spawn);
