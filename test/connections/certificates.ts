import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { postgresUser, temporaryFolder } from '../../scripts/servers';

/** A private CA with a certificate for 127.0.0.1 and one for the user `closer`, and a CA that signed neither. */
export function makeCertificates() {
  const folder = temporaryFolder('certificates');
  const openssl = (command) => execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'pipe' });
  const make = (name, more = '') =>
    openssl(
      `req -x509 -days 2 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.pem -subj /CN=${name}${more}`,
    );
  const signed = ' -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE';
  make('ca');
  make('other-ca');
  make('server', `${signed} -addext subjectAltName=IP:127.0.0.1`);
  make('closer', signed);
  openssl('pkcs12 -export -in closer.pem -inkey closer.key -out closer.p12 -passout pass:sesame');

  // Postgres takes only a key that is its own user's.
  const user = postgresUser();
  chmodSync(folder, 0o755);
  if (user) for (const name of readdirSync(folder)) chownSync(join(folder, name), user.uid, user.gid);
  return (name) => join(folder, name);
}
