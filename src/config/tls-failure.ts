/** How one kind of URL spells what the advice asks for. */
export interface TlsSpelling {
  ca: string;
  clientCertificate: string;
}

/** What to do about a failed TLS handshake. It goes by the text, which is all that the drivers pass on. */
export function tlsRemedy(failure: string, spelling: TlsSpelling): string | undefined {
  if (/self.signed certificate|unable to (verify|get) .*certificate|certificate signature/i.test(failure))
    return `The server's certificate is from an unknown CA. Name the CA's file in the URL with ${spelling.ca}.`;
  if (/does not match certificate/i.test(failure))
    return "The server's certificate is for another name. Connect by a name that it lists.";
  if (/certificate (has expired|is not yet valid)/i.test(failure))
    return "Renew the server's certificate, or correct this machine's clock.";
  if (/alert (certificate|unknown ca|bad cert|handshake failure)|valid client certificate/i.test(failure))
    return `The server wants a client certificate that it trusts. Name one in the URL with ${spelling.clientCertificate}.`;
  return undefined;
}
