import { conforms } from './suite/index.js';
import { codexOnLogin } from './support/subjects.js';

conforms(codexOnLogin);
