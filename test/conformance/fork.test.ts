import { conforms } from './suite/index.js';
import { fork } from './support/subjects.js';

conforms(fork);
