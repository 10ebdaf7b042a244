import { z } from 'zod';
import { duration } from '../src/config/fields';
import { settingsSchema } from '../src/config/settings-schema';
import { writtenFormOf } from '../src/config/written-form';

type JsonSchema = z.core.JSONSchema.BaseSchema;

/** Any value may come from the environment, as ${NAME}. */
const VARIABLE = String.raw`\$\{`;
/** A number beside a unit, or a clock. The service checks the rest. */
const DURATION = String.raw`[0-9０-９]\s*[^\s0-9０-９.,:]|:\d\d:|${VARIABLE}`;

/** Fits zod's output to what an editor sees: YAML with typed scalars, before any variable is replaced. */
function adapt({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodTypes; jsonSchema: JsonSchema }): void {
  const form = writtenFormOf(zodSchema);
  if (form) {
    const { description } = jsonSchema;
    for (const key of Object.keys(jsonSchema)) Reflect.deleteProperty(jsonSchema, key);
    Object.assign(jsonSchema, convert(form), description && { description });
  } else if (zodSchema === duration.in) {
    Object.assign(jsonSchema, { type: 'string', pattern: DURATION });
  } else if (zodSchema instanceof z.ZodEnum) {
    jsonSchema.anyOf = [{ enum: jsonSchema.enum }, { type: 'string', pattern: VARIABLE }];
    delete jsonSchema.enum;
  } else if (zodSchema instanceof z.ZodString) {
    // The service reads 1 and true as text.
    Object.assign(jsonSchema, { type: ['string', 'number', 'boolean'] });
    if (jsonSchema.pattern && !jsonSchema.pattern.endsWith(VARIABLE)) jsonSchema.pattern += `|${VARIABLE}`;
  } else if (zodSchema instanceof z.ZodObject) {
    // zod takes a key for optional where its schema begins with a preprocess.
    const fields = Object.entries<z.ZodType>(zodSchema.shape);
    const required = fields.filter(([, field]) => !field.safeParse(undefined).success).map(([key]) => key);
    if (required.length > 0) jsonSchema.required = required;
    for (const [key, field] of fields) {
      if (writtenFormOf(field) instanceof z.ZodNever)
        Reflect.deleteProperty(jsonSchema.properties ?? {}, key);
    }
  }
}

function convert(schema: z.ZodType): JsonSchema {
  const json = z.toJSONSchema(schema, {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
    override: adapt,
  });
  delete json.$schema;
  return json;
}

/** The JSON Schema of the settings file. Draft 7 is the one that all editors read. */
export function settingsJsonSchema(): JsonSchema {
  const head = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'order-timeout settings',
  } as const;
  return { ...head, ...convert(settingsSchema) };
}
