import { z } from 'zod';

/** `ROW_SCHEMA`, for the peers that want zod. */
export const rowSchema = z.object({ row: z.number(), category: z.enum(['billing', 'delivery', 'other']) });
