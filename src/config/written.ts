import { z } from 'zod';
import { budgetSchema } from '../contract/request.js';
import { duration, durationText } from '../contract/schema.js';

/** A person who writes `timeout: 90` may mean seconds or minutes, so only programs can leave the unit out. */
export const writtenDuration = durationText.pipe(z.any()).pipe(duration);

export const writtenBudgetSchema = budgetSchema.extend({ timeout: writtenDuration.optional() });
