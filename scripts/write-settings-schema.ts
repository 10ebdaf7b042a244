// `npm run schema`: writes the JSON Schema that editors use for the settings file.
import { writeFileSync } from 'node:fs';
import { inCheckout } from './checkout';
import { settingsJsonSchema } from './settings-json-schema';

writeFileSync(
  inCheckout('src/config/settings.schema.json'),
  `${JSON.stringify(settingsJsonSchema(), null, 2)}\n`,
);
