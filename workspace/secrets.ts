/** What must never reach a tool result, the index or a model. No setting loosens this. */

const SECRET_FOLDER = /^\.(git|hg|svn|ibid|ssh|gnupg|aws|azure|kube|secrets?)$/i;
const SECRET_FILES = [
  /\.env(rc)?([^a-z].*)?|.*\.env(\.(local|dev\w*|prod\w*|stag\w*|test))?|\.dev\.vars|\.flaskenv/,
  /id_(rsa|dsa|ecdsa|ed25519)[^.]*/,
  /.*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars(\.json)?|tfstate)/,
  /[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|vault-token|my\.cnf)/,
  /(.*[._-])?(credentials|secrets?)(\.\w+)?\.(json|ya?ml|toml|ini|xml|csv|txt|properties)/,
  /\.?credentials|(client_secret|service[-_]account).*\.json|kubeconfig/,
];
/** Editors and people make copies under names such as `#x#`, `x~` and `x.bak`. */
const BACKUP_ENDING = /[~#]|\.(bak|backup|old|orig|swp)| copy( \d+)?/;
const SECRET_FILE = new RegExp(
  `^#?(?:${SECRET_FILES.map((name) => name.source).join("|")})(?:${BACKUP_ENDING.source})?$`,
  "is",
);
const TEMPLATE_NAME = /(^|[._-])(example|sample|template|dist)(\.(env|json|ya?ml|toml))?$/i;

/** The armour line and then key material, so that code which only mentions the line is readable. */
const PRIVATE_KEY = /PRIVATE KEY( BLOCK)?-----[^]{0,200}?[A-Za-z0-9+/]{40}|^PuTTY-User-Key-File-/;
const PRIVATE_KEY_FILE = /^\s*-----BEGIN [A-Z0-9 ]*PRIVATE KEY/;

/** A folder named `credentials` holds code, where a file of that name holds keys. */
export function isSecretName(name: string, isFolder: boolean): boolean {
  if (SECRET_FOLDER.test(name)) return true;
  return (!isFolder || name.startsWith(".")) && SECRET_FILE.test(name) && !isTemplate(name);
}

export function isSecretPath(path: string, isFolder = false): boolean {
  const names = path.split("/");
  return names.some((name, at) => isSecretName(name, isFolder || at < names.length - 1)) ||
    /(^|\/)(\.docker\/config\.json|\.config\/ibid\/config\.yaml)$/i.test(path);
}

export function isInSecretFolder(path: string): boolean {
  return path.split("/").some((name) => SECRET_FOLDER.test(name)) || path.endsWith("/.docker");
}

/** Such as `.env.example`, which is made to be read. */
export function isTemplate(path: string): boolean {
  return TEMPLATE_NAME.test(path.slice(path.lastIndexOf("/") + 1));
}

/** A private key is a secret under any name. */
export function holdsPrivateKey(text: string): boolean {
  if (!text.includes("PRIVATE KEY") && !text.startsWith("PuTTY")) return false;
  return PRIVATE_KEY_FILE.test(text) || PRIVATE_KEY.test(text);
}
