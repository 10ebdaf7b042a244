import { z } from 'zod';

export const parkedListSchema = z.object({
  total: z.int(),
  messages: z.array(
    z.object({
      id: z.string().describe('The same for as long as the message stays parked.'),
      store: z.enum(['queue', 'postgres']),
      reason: z.string(),
      contentType: z.string().nullable(),
      bytes: z.int(),
      encoding: z.enum(['utf8', 'base64']),
      body: z.string(),
    }),
  ),
});

export type ParkedList = z.output<typeof parkedListSchema>;
