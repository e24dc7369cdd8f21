import { conforms } from './suite/index.js';
import { dsh } from './support/subjects.js';

conforms(dsh);
