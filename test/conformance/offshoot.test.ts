import { conforms } from './suite/index.js';
import { offshoot } from './support/subjects.js';

conforms(offshoot);
