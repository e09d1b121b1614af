/** What must never reach a tool result, the index or a model. No setting loosens this. */

const SECRET_NAMES = [
  /\.(git|hg|svn|ibid|ssh|gnupg|aws|azure|kube)/,
  /\.env(rc)?([._~-].*)?|.*\.env|\.dev\.vars|\.flaskenv/,
  /id_(rsa|dsa|ecdsa|ed25519)(?!.*\.pub$).*/,
  /.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)/,
  /[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|vault-token|my\.cnf)/,
  /\.?credentials|\.?(credentials|secrets?)\.(json|ya?ml|toml|ini|xml|csv|txt|properties)/,
  /(client_secret|service[-_]account).*\.json|kubeconfig/,
];
const BACKUP_ENDING = /~|\.(bak|backup|old|orig|swp)/;
const SECRET_NAME = new RegExp(
  `^(?:${SECRET_NAMES.map((name) => name.source).join("|")})(?:${BACKUP_ENDING.source})?$`,
  "is",
);
const TEMPLATE_NAME = /[._-](example|sample|template|dist)$|^\.?(example|sample|template)\.env$/i;

/** The armour line and then key material, so that code which only mentions the line is readable. */
const PRIVATE_KEY = /PRIVATE KEY( BLOCK)?-----[^]{0,200}?[A-Za-z0-9+/]{40}|^PuTTY-User-Key-File-/;
const PRIVATE_KEY_FILE = /^\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY/;

/** Whether a file or folder of this name is a secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) && !TEMPLATE_NAME.test(name);
}

export function isSecretPath(path: string): boolean {
  return path.split("/").some(isSecretName) || /(^|\/)\.docker\/config\.json$/i.test(path);
}

/** A private key is a secret under any name. */
export function holdsPrivateKey(text: string): boolean {
  if (!text.includes("PRIVATE KEY") && !text.startsWith("PuTTY")) return false;
  return PRIVATE_KEY_FILE.test(text) || PRIVATE_KEY.test(text);
}
