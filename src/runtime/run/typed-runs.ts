import type { Descriptor } from '../../contract/child.js';
import { invalid } from '../../contract/errors.js';
import type { SubagentResult } from '../../contract/result.js';
import { isTyped, type TypedSchema } from '../../contract/tool.js';
import { checkOutput, outputSchemaOf } from '../plan/output-schema.js';

/** The zod schemas of stored runs. The store keeps only their JSON, so after a restart the caller gives them again. */
export class TypedRuns {
  /** For all of a run's tasks, or for each by its index. */
  private readonly runs = new Map<string, TypedSchema | Map<number | null, TypedSchema>>();

  setForTask(run: string, index: number, schema: TypedSchema): void {
    const known = this.runs.get(run);
    this.runs.set(run, (known instanceof Map ? known : new Map()).set(index, schema));
  }

  setForRun(run: string, schema: TypedSchema): void {
    if (typeof schema !== 'object' || schema === null || !isTyped(schema))
      throw invalid('outputSchema: Expected the zod schema that the tasks were submitted with.');
    this.runs.set(run, schema);
  }

  forget(run: string): void {
    this.runs.delete(run);
  }

  readonly schemaOf = ({ run, index }: Pick<Descriptor, 'run' | 'index'>): TypedSchema | undefined => {
    const known = index === null ? undefined : this.runs.get(run);
    return known instanceof Map ? known.get(index) : known;
  };

  /** A stored answer that the schema refuses, as after a change to its code, must not pass for its type. */
  async parsed(result: SubagentResult): Promise<SubagentResult> {
    const schema = this.schemaOf(result);
    if (!schema || result.structured === null) return result;
    const checked = await checkOutput(outputSchemaOf(schema), schema, result.structured);
    if (!('problem' in checked)) return { ...result, structured: checked.parsed };
    const diagnostic = `Its stored answer does not match this outputSchema (${checked.problem}); start the task again.`;
    return { ...result, structured: null, stopReason: 'error', diagnostic };
  }
}
