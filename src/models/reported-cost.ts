/** What OpenRouter, and gateways that follow it, add to a reply's `usage`. */
export interface ReportedCost {
  cost?: number;
  is_byok?: boolean;
  cost_details?: { upstream_inference_cost?: number | null } | null;
}

/**
 * With the user's own vendor key, `cost` is only the gateway's fee, and the vendor's charge comes beside it. Otherwise
 * `cost` includes that charge. Gives nothing if the whole is not known, so that the price list counts.
 */
export function costIn({ cost, is_byok, cost_details }: ReportedCost): { cost: number } | undefined {
  if (!is_byok) return typeof cost === 'number' ? { cost } : undefined;
  const upstream = cost_details?.upstream_inference_cost;
  return upstream ? { cost: upstream + (cost ?? 0) } : undefined;
}
