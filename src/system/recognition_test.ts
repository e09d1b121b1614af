// Every value here is made up. In a case, «» marks what must be recognised, and PW stands for each
// of the passwords in turn.
import { assertEquals } from "@std/assert";
import { fuzz } from "../../testing/fuzz.ts";
import { credentialsIn } from "./credentials.ts";

const PASSWORDS = ["TulipQx7bR42!", "hunter2", "Maple#Frog-Lamp", "vKqzRmwXpLtn", "9fz+Qe/7Lw=="];
const RANDOM = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY";
const HEX = "9f86d081884c7d659a2feaa0c55ad015";
const BODY = RANDOM + RANDOM;
const [BEGIN, END] = ["BEGIN", "END"].map((side) => `-----${side} RSA PRIVATE KEY-----`);

const CREDENTIALS = String.raw`
POSTGRES_PASSWORD: PW
      - MYSQL_ROOT_PASSWORD=PW
export DB_PASS='PW'
PGPASSWORD=PW pg_dump shop
docker run -e "REDIS_PASSWORD=PW" redis
spring.datasource.password=PW
password = PW
  password: PW # Rotated in May.
+  smtp_password: "PW"
-DB_PWD=PW
conf/app.ini:12:passwd = PW
{"user": "sa", "Password": "PW"}
body="{\"password\":\"PW\"}"
"Default": "Server=db;User Id=sa; Password=PW;Encrypt=true"
host=db user=app password=PW dbname=shop
jdbc:postgresql://h/db?user=a&password=PW&ssl=true
<password>PW</password>
echo "PW" | docker login -u ci --password-stdin
echo 'root:PW' | chpasswd
$p = New-Object PSCredential("a", (ConvertTo-SecureString "PW" -AsPlainText))
<db:Password><![CDATA[PW]]></db:Password>
<add key="SmtpPassword" value="PW"/>
<entry key="db.password">PW</entry>
<Resource username="app" password="PW"/>
define( 'DB_PASSWORD', 'PW' );
$config['db_pass'] = 'PW';
'password' => env('DB_PASSWORD', 'PW'),
:password => "PW",
CREATE ROLE app WITH LOGIN PASSWORD 'PW';
CREATE USER 'a'@'%' IDENTIFIED BY 'PW';
llama-server --api-key PW --port 8080
mongosh --password=PW
java -Ddb.password=PW -jar a.jar
args: ["--password", "PW"]
curl -s -u admin:PW https://h/a
curl --user 'admin:PW' https://h/a
mysql -u root -pPW shop
mysqldump -uroot -p'PW' shop
sshpass -p PW ssh h
docker login -u ci -p PW
redis-cli -h cache -a PW ping
ENV DB_PASSWORD PW
ARG NPM_SECRET=PW
requirepass PW
#define WIFI_PASSWORD "PW"
machine h login me password PW
machine h⏎  login me⏎  password PW
- name: DB_PASSWORD⏎  value: PW
{ "name": "DB_PASSWORD", "value": "PW" }
variable "db_password" {⏎  type    = string⏎  default = "PW"⏎}
source.setPassword("PW");
props.put("mail.password", "PW");
os.environ.get("DB_PASSWORD", "PW")
const pass = process.env.DB_PASSWORD ?? "PW";
env::var("DB_PASSWORD").unwrap_or_else(|_| "PW".into())
DB_PASSWORD: $‹DB_PASSWORD:-PW}
password: $‹DB_PASSWORD:PW}
var dbPassword string = "PW"
password := []byte("PW")
const DB_PASSWORD: &'static str = "PW";
private static final String PASSWORD = "PW";
public string Password { get; set; } = "PW";
val clientSecret: String = "PW"
char password[] = "PW";
connect(user="app", password="PW")
requests.get(url, auth=("admin", "PW"))
new NetworkCredential("admin", "PW")
SECRET_KEY = b'PW'
$password = ConvertTo-SecureString "PW" -AsPlainText
curl -H "X-Api-Key: PW" h
mongodb+srv://me@corp.com:PW@c.net
app:PW@tcp(db:3306)/x
db.example.com:5432:shop:app:PW
password: >-⏎  PW
POSTGRES_PASSWORD: «postgres»
DB_PASSWORD=«blue.Heron.77»
password: «Plum-Key-4821x»
tool --password «gT7$kLm2&pQ9x» --quiet
bindpw PW
DriverManager.getConnection(url, "root", "PW")
<property name="password"><value>PW</value></property>
<key>Password</key>⏎<string>PW</string>
Environment="DB_PASSWORD=PW"
kubectl create secret generic db --from-literal=password=PW
helm install --set auth.rootPassword=PW db
auth: { user: "me", pass: "PW" }
storePassword 'PW'
SECRET_KEY = config("SECRET_KEY", default="PW")
ansible_become_pass: PW
export GITHUB_TOKEN=«TulipQx7bR42!»
STRIPE_KEY = "«${RANDOM}»"
curl https://h \⏎  -u admin:PW
DB_PASSWORD=«Tulip.Qx7bR42!»
password: «correct-horse-battery»
password: «sunshine»
DB_PASSWORD=«SuperSecret123»
password: "«482913»"
passphrase = "«correct horse battery staple»"
SECRET_KEY = 'django-insecure-k#2(x$9)w=q!7z%f@'
SECRET_KEY=«k#2(x$9)w=q!7z%f@e»
redis://:«s3cr@t!»@cache:6379
GLM_API_KEY=«${HEX}.Qx7bR42LmNpTzWvA»
client = Client("«${HEX}.Qx7bR42LmNpTzWvA»")
use «sk-lm-aB3dE5fG:7hJ9kL1mN2pQ4rS6tU8v» here
401 «ghp_${RANDOM}»
token: «${HEX}»
secret_key_base: «${HEX}»
APP_KEY=«base64:${RANDOM}=»
//registry.example.com/:_authToken=«${RANDOM}»
"auth": "«dXNlcjpodW50ZXIy»"
AccountName=a;AccountKey=«${BODY}==»;EndpointSuffix=b
Authorization: Basic «dXNlcjpodW50ZXIy»
Authorization: Bearer «${RANDOM}»
token = "«${BODY.repeat(40)}»"
kind: Secret⏎metadata:⏎  name: a⏎data:⏎  url: «YWJj»⏎type: Opaque
data:⏎  a: b⏎kind: ConfigMap⏎---⏎stringData:⏎  a: "«b c»"⏎  f: |⏎    «x: y»⏎kind: Secret
items:⏎- kind: Secret⏎  data:⏎    a: «YWJj»⏎- kind: ConfigMap⏎  data:⏎    a: b
 kind: Secret⏎ data:⏎-  a: «YWJj»⏎+  a: «ZGVm»⏎ type: Opaque
{⏎  "data": {⏎    "a": "«YWJj»",⏎    "b": "«ZGVm»"⏎  },⏎  "kind": "Secret"⏎}
{"data":{"a":"«YWJj»"},"kind":"Secret"}
${BEGIN}⏎Proc-Type: 4,ENCRYPTED⏎⏎«${BODY}»⏎«${BODY}»⏎«aB3d»⏎${END}⏎${BODY.toLowerCase()}⏎
+${BEGIN}⏎+«${BODY}»⏎+«aQ==»⏎+${END}
"private_key": "${BEGIN}\n«${BODY}»\n«aQ==»\n${END}\n"
KEY="${BEGIN} «${BODY}» «aQ==» ${END}"
a.key:1:${BEGIN}⏎a.key:2:«${BODY}»⏎done
12:00 INFO «${BODY}»⏎12:00 INFO «aQ==»⏎12:00 INFO ${END}
"${BEGIN}\n" +⏎  "«${BODY}»\n" +⏎  "${END}"
-----BEGIN PGP PRIVATE KEY BLOCK-----⏎⏎«${BODY}»⏎«aB3d»⏎«=xY7z»
Public-Lines: 1⏎${BODY.toLowerCase()}⏎Private-Lines: 1⏎«${BODY}»
`.replace(/django-insecure[^']+/, "«$&»");

const CODE = String.raw`
private_key: Secp256k1PrivateKeyBytes
accessToken: OAuth2AccessTokenV2Response
shared_secret = derive_x25519_sha256_secret(peer)
token = make_oauth2_token_expired_24h(user)
docker://alpine:3.19@sha256:${HEX}${HEX}
postgres://app:$(DB_PASSWORD)@db
postgres://user:$‹PASSWORD}@host, http://user:pass@host and http://host:80/a@b
cache.get("key-${HEX}")
password: string
Password reset
secret: Uint8Array
signing_key: Ed25519Signer
    api_key = reply
log("access_token: "+given+"!")
kind = hidden?"password":"select"
Set the "X-Api-Key" or "Cookie" header.
"registry-auth-token": "^4.0.0"
password: Optional[str] = None
password?: string;
pub password: Option<String>,
password: &str,
password: SecretStr
password = request.form["password"]
password = models.CharField(max_length=128)
password = await ask()
password = args.pw
self.password = password
self.password = value
this.secret = other;
login(user=name, password=given)
    password=hashed,
Password: cfg.DB.Pass,
password = var.db_password
token: $‹{ secrets.DEPLOY_TOKEN }}
password: "{{ vault_db }}"
password: <%= ENV["DB"] %>
password: !secret db
DB_PASSWORD=$DB_PASS
DB_PASSWORD="$(cat /run/secrets/db)"
DB_PASSWORD=$‹DB_PASSWORD:?missing}
set PASSWORD=%1
DB_PASSWORD=
DB_PASSWORD_FILE=/run/secrets/db
PWD=/home/me/src
API_KEY=your-api-key-here
api_key = "<your key>"
api_key: "sk-..."
password: "********"
apiKey = process.env.OPENAI_API_KEY
api_key = "OPENAI_API_KEY"
commit ${HEX}9f86d081
"password": "Enter your password"
"password": "Mot de passe"
"password": "Passwort"
password: "required|min:8"
def test_password_reset_token_expires_after_24_hours():
token := lexer.NextToken()
token = "("
token: "keyword.control"
key: "name"
key = "user:1234:profile"
cache_key = "${HEX}"
public_key = "${RANDOM}"
tokenizer = "cl100k_base"
max_tokens: 4096
eos_token = "<|im_end|>"
password_field = "password"
PASSWORD = "password"
TOKEN_HEADER = "X-Token"
token_url = "https://h/oauth2/token"
private_key: ~/.ssh/id_ed25519
private_key = "certs/server.pem"
credentials: "same-origin"
auth: "oauth2"
secretName: db-tls
secret: db-credentials
bypass = "cache"
passed: 12, pass: 10
id-token: write
password: The password to log in with.
:param password: optional
print("Password: " + given + "!")
getpass("Password: ")
log("password=%s", given)
"password=" + encode(given) + "&user="
<input type="password" name="password" value={given} />
<label for="password">Password</label>
fields = ("username", "password", "email")
Use --password to give it, or --token TOKEN.
mysql -u root -p shop
docker run -u 1000:1000 -p 80:80 app
if (kind === "password") return;
const shown = hidden ? "password" : "text";
Bearer authentication-scheme, or Bearer $‹token}
use crate::secret::Store;
password: [secret:3f9a1c]
url = "postgres://app:[secret:3f9a1c]@db"
kind: SealedSecret⏎data:⏎  a: b
kind: Secret⏎data:⏎  a: {{ .Values.a | b64enc }}⏎  b: [secret:3f9a1c]
-----BEGIN CERTIFICATE-----⏎${BODY}⏎-----END CERTIFICATE-----
if (pem.startsWith("${BEGIN}")) {⏎  return parsed⏎}
`;

const casesOf = (table) =>
  table.trim().replaceAll("‹", "{").split("\n").flatMap((line) =>
    ["\n", "\r\n"].map((end) => (line + "⏎").replaceAll("⏎", end))
  );
const replaced = (text, replace) =>
  credentialsIn(text).reduceRight(
    (rest, [start, end]) =>
      rest.slice(0, start) + replace(text.slice(start, end)) + rest.slice(end),
    text,
  );
const marked = (text) => replaced(text, (value) => `«${value}»`);
const hidden = (text) => replaced(text, () => "[secret:3f9a1c]");

Deno.test("a credential's value is recognised by its place or its prefix, and its mask is not", () => {
  const cases = casesOf(CREDENTIALS).flatMap((text) =>
    PASSWORDS.map((password) => text.replace(/(?<!_)PW/, `«${password}»`))
  );
  const wrong = [...new Set(cases)].flatMap((expected) => {
    const text = expected.replace(/[«»]/g, "");
    assertEquals(credentialsIn(hidden(text)), [], text);
    return marked(text) === expected ? [] : [marked(text)];
  });
  assertEquals(wrong, []);
});

Deno.test("ordinary code stays whole", () => {
  assertEquals(casesOf(CODE).filter((text) => credentialsIn(text).length).map(marked), []);
});

fuzz(
  "spans are in order, stay within a line, and never touch a mask",
  `password|=|: |"|hunter2|\r\n|[secret:3f9a1c]|://a:|@h|ghp_${RANDOM}|${BEGIN}|${BODY}|kind: Secret\ndata:\n  a: `,
  (text) => {
    const edges = credentialsIn(text).flat();
    assertEquals(edges, edges.toSorted((a, b) => a - b));
    const kept = /[\r\n]|\[secret:3f9a1c\]/g;
    assertEquals(replaced(text, () => "~").match(kept), text.match(kept));
  },
);
