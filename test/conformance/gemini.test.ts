import { conforms } from './suite/index.js';
import { gemini } from './support/subjects.js';

conforms(gemini);
