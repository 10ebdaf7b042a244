import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { isLoopback, type Environment } from '../config/environment';
import { HttpProblem } from './problem';

export type Tokens = Pick<Environment, 'apiToken' | 'apiReadToken'>;

export function isApiRoute(url: string): boolean {
  return url.startsWith('/v1/');
}

/**
 * Throws unless the request may be answered, and says whether its sender may act. A browser never adds a bearer token
 * by itself, and with no CORS headers here another site's script cannot add one.
 */
export function checkAccess(request: FastifyRequest, { apiToken, apiReadToken }: Tokens): boolean {
  // The matched route, since a path can be spelled in many ways.
  const isApi = isApiRoute(request.routeOptions.url ?? '');
  if (apiToken === undefined) {
    refuseOtherSites(request, isApi);
    return true;
  }
  if (!isApi) return false;
  const offered = digest(/^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '');
  const isOffered = (token?: string): boolean =>
    token !== undefined && timingSafeEqual(offered, digest(token));
  const mayAct = isOffered(apiToken);
  if (!mayAct && !isOffered(apiReadToken))
    throw new HttpProblem(
      401,
      'unauthorized',
      'Send API_TOKEN in the header "authorization: Bearer <token>".',
    );
  if (['GET', 'HEAD'].includes(request.method)) return mayAct;
  if (!mayAct)
    throw new HttpProblem(403, 'read_only', 'API_READ_TOKEN can look but not act. Send API_TOKEN.');
  // A proxy in front may add the token to whatever a signed-in browser sends. A form, or a script that needs no
  // preflight, gets here unasked; a page that the proxy allows by CORS sends JSON.
  if (
    isFromOtherSite(request) &&
    !/^application\/([\w.-]+\+)?json\b/i.test(request.headers['content-type'] ?? '') &&
    request.method === 'POST'
  )
    throw new HttpProblem(403, 'forbidden_origin', 'A form of another site may not act.');
  return true;
}

/** Of equal length whatever the input, so that the comparison's time says nothing. */
function digest(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

function isFromOtherSite({ headers }: FastifyRequest): boolean {
  return ['cross-site', 'same-site'].includes(String(headers['sec-fetch-site']));
}

/**
 * Listening on loopback does not keep out a web page in a browser on this machine: it can send requests here,
 * and read the answers once its own host name resolves to 127.0.0.1.
 */
function refuseOtherSites(request: FastifyRequest, isApi: boolean): void {
  const { hostname, host, headers } = request;
  const otherHost = !isLoopback(hostname.replace(/^\[(.*)\]$/, '$1'));
  const otherOrigin = headers.origin !== undefined && headers.origin !== `http://${host}`;
  if (!otherHost && !otherOrigin && !(isApi && isFromOtherSite(request))) return;
  throw new HttpProblem(
    403,
    'forbidden_origin',
    'Without API_TOKEN, only requests to localhost from its own pages or from programs are answered. Set API_TOKEN.',
  );
}
