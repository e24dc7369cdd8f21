import { conforms } from './suite/index.js';
import { claudeCodeOnLogin } from './support/subjects.js';

conforms(claudeCodeOnLogin);
