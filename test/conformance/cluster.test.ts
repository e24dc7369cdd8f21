import { conforms } from './suite/index.js';
import { cluster } from './support/subjects.js';

conforms(cluster);
