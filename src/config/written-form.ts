import { z } from 'zod';

/** A registry's entry also holds for the copies that `describe` and `refine` make. */
const forms = z.registry<{ form: unknown }>();

/** Says what a file may hold, for a schema whose shorthands or Maps would not show in its JSON Schema. */
export function writtenAs<Schema extends z.ZodType>(schema: Schema, form: z.ZodType): Schema {
  forms.add(schema, { form });
  return schema;
}

export const writtenFormOf = (schema: z.core.$ZodType) => forms.get(schema)?.form as z.ZodType | undefined;

/** For a key that only the library takes. */
export const notInFile = <Schema extends z.ZodType>(schema: Schema) => writtenAs(schema, z.never());
