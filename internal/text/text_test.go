package text_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/internal/text"
)

var masks = [][2]string{
	{`dial postgres://app:hunter2@db:5432/x: refused`, `dial postgres://app:***@db:5432/x: refused`},
	{`redis://:hunter2@cache`, `redis://:***@cache`},
	{`parse "amqp://me@corp:hun/t@er2@mq": bad port`, `parse "amqp://me@corp:***@mq": bad port`},
	{`open app:hunter2@tcp(db:3306)/x`, `open app:***@tcp(db:3306)/x`},
	{`open app:hunter2@/x`, `open app:***@/x`},
	{`postgres://app:hun ter2@db/x`, `postgres://app:***@db/x`},
	{`{"url":"postgres:\/\/app:hunter2@db"}`, `{"url":"postgres:\/\/app:***@db"}`},
	{`dial nats://hunter2@broker`, `dial nats://***@broker`},
	{`psql --db-password hunter2 -h db`, `psql --db-password *** -h db`},
	{`{Scheme:pg User:app:hunter2 Host:db}`, `{Scheme:pg User:app:*** Host:db}`},
	{`host=db password=hunter2 user=app`, `host=db password=*** user=app`},
	{`PGPASSWORD = hun\ ter2 psql`, `PGPASSWORD = *** psql`},
	{`password='hun \' ter2' user=app`, `password='***' user=app`},
	{`PASSWORD='hun''ter2' x`, `PASSWORD='***' x`},
	{`password="hunter 2`, `password="***`},
	{`Server=db;Pwd=hun;ter2;User Id=app`, `Server=db;Pwd=***;User Id=app`},
	{`Pwd={hun;x=ter2};Uid=app`, `Pwd={***};Uid=app`},
	{`GET /x?access_token=hunter2&page=2`, `GET /x?access_token=***&page=2`},
	{`{"user":"app","password":"hun\"ter2","db":"x"}`, `{"user":"app","password":"***","db":"x"}`},
	{`{"clientSecret": "hunter2"}`, `{"clientSecret": "***"}`},
	{`body "{\"password\":\"hun\\\"ter2\",\"db\":1}"`, `body "{\"password\":\"***\",\"db\":1}"`},
	{`{User:app Password:hunter2 Port:5}`, `{User:app Password:*** Port:5}`},
	{`password: hunter2`, `password: ***`},
	{`Authorization: Bearer eyJh.bGci-Oi_J9 refused`, `Authorization: Bearer *** refused`},
	{`bad bearer token: hunter2`, `bad bearer token: ***`},
	{`authorization: basic abcdefgh`, `authorization: basic ***`},
	{`sent Basic YXBwOmh1bnRlcjI= twice`, `sent Basic *** twice`},
	{`Get "https://hunter2@host/": EOF`, `Get "https://***@host/": EOF`},
	{`clone https://hunter2:x-oauth-basic@host/r`, `clone https://***:***@host/r`},
	{`Post "https://sk_live_0123456789abcdefgh:***@host/v1"`, `Post "https://***:***@host/v1"`},
	{`X-Api-Key: hunter2 was refused`, `X-Api-Key: *** was refused`},
	{`Authorization: Token hunter2 was refused`, `Authorization: Token *** was refused`},
	{`Authorization: SSWS hunter2`, `Authorization: ***`},
	{"Authorization: Digest username=\"a\", response=\"hunter2\"\r\nHost: x", "Authorization: Digest ***\r\nHost: x"},
	{`Cookie: id=hunter2; theme=hunter2 was refused`, `Cookie: *** was refused`},
	{`AccountName=app;AccountKey=aHVudGVy+/Mg==;EndpointSuffix=core`, `AccountName=app;AccountKey=***;EndpointSuffix=core`},
	{`/x?X-Amz-Signature=hunter2&X-Amz-Date=1`, `/x?X-Amz-Signature=***&X-Amz-Date=1`},
	{`map[Accept:[*/*] X-Api-Key:[hunter2 hunter2] Z:[1]]`, `map[Accept:[*/*] X-Api-Key:[***] Z:[1]]`},
	{`{Credentials:{A:{B:hunter2} C:hunter2} Port:5}`, `{Credentials:{***} Port:5}`},
	{`map[authorization:[Bearer hunter2] x:[y]]`, `map[authorization:[***] x:[y]]`},
	{`sent cookie: a=b`, `sent cookie: ***`},
	{`api_key: hunter was refused`, `api_key: *** was refused`},
	{`invalid token: eyJhbGciOiJIUzI1NiJ9`, `invalid token: ***`},
	{"db:\n  token: hunter\n  port: 5", "db:\n  token: ***\n  port: 5"},
	{"bad key -----BEGIN EC PRIVATE KEY-----\nMHcCAQ\nEEIB\n-----END EC", "bad key -----BEGIN EC PRIVATE KEY-----***-----END EC"},
	{`api_key => hunter2, a => b`, `api_key => *** a => b`},
	{`/in?user%5Bpassword%5D=hunter2&auth_token[]=hunter2&page=2`, `/in?user%5Bpassword%5D=***&auth_token[]=***&page=2`},
	{`/in?next=https%3A%2F%2Fa%2F%3Faccess_token%3Dhunter2&page=2`, `/in?next=https%3A%2F%2Fa%2F%3Faccess_token%3D***&page=2`},
	{`http.Cookie{Name:"session", Value:"hunter2"}`, `http.Cookie{Name:"session", Value:***}`},
	{`_csrf=hunter2&secret_id=hunter2&code_verifier=hunter2`, `_csrf=***&secret_id=***&code_verifier=***`},
	{`token eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.hunter2 has expired`, `token *** has expired`},
	{`ALTER ROLE app PASSWORD 'hunter 2' failed`, `ALTER ROLE app PASSWORD *** failed`},
	{`password: context2`, `password: ***`},
	{"pwd=\xff\xfe x", `pwd=*** x`},
}

func TestMask(t *testing.T) {
	for _, c := range masks {
		assert.Equal(t, c[1], text.Mask(c[0]))
		assert.Equal(t, c[1], text.Mask(c[1]), "masking twice")
	}
}

func TestAURLThatDoesNotParseLeaksNoPassword(t *testing.T) {
	for _, password := range []string{"ZZ/ZZ", "ZZ?ZZ", "ZZ#ZZ", "ZZ ZZ", `ZZ"ZZ`, `ZZ\ZZ`, "ZZ^ZZ"} {
		_, err := url.Parse("postgres://app:" + password + "@db/x")
		require.Error(t, err)
		assert.NotContains(t, text.Mask(err.Error()), "Z", err)
	}
}

func TestMaskLeavesPlainErrorsAlone(t *testing.T) {
	for _, s := range []string{
		"", `password authentication failed for user "app"`, "invalid token: expired", "missing bearer token",
		"basic authentication is off", "Get http://db:8080/x: mail ops@example.com", "ssh://git@host:22/repo",
		`{"url":"http://db:80","owner":"ops@example.com"}`, "password=",
		"dial tcp auth:8080: connection refused", "Get http://token:8200/v1: EOF", "postgres://app@db/x", "key=user:42 not found",
		"partitionKey=42 Idempotency-Key: 7f3a9c1b routing_key=orders.new", `duplicate key: "orders_pkey"`, "monkey=1 bypass=2",
		"max_tokens=4096 token_ttl=5m password_file=/run/x", "getToken: connection refused", "fetch token: oauth2: cannot fetch token: 401 Unauthorized",
		"read secret: /run/secrets/db: no such file", "authorization: permission denied", "verify signature: crypto/rsa: verification error",
		`unexpected token: "}"`, "auth: user not found", "refresh credentials: context deadline exceeded", "{HasToken:false Auth:<nil> Port:5}",
		"check password: context canceled", "hash password: bcrypt: password length exceeds 72 bytes", "reset password: sql: no rows in result set",
		"refresh access_token: context deadline exceeded", "load api-key: open /etc/key: no such file", "renew vault_token: dial tcp 10.0.0.1:8200: i/o timeout",
		`get id_token: Post "https://login/x": EOF`, "close session: lease not found", "GET /a%3Db",
		"rpc error: code = Unauthenticated desc = bad", "status code=404", "parse cookie: EOF", "{Key:color Value:red}", "ls --sort time -l x",
	} {
		assert.Equal(t, s, text.Mask(s))
	}
}

func TestNoCutExposesAPassword(t *testing.T) {
	secret := strings.Repeat("Z", 40)
	// Masking shrinks the first start so much that the end of the searched part comes into view.
	starts := []func(n int) string{
		func(n int) string { return "pwd=" + strings.Repeat("x", n-5) + " " },
		func(n int) string { return strings.Repeat("x", n) },
	}
	for _, start := range starts {
		for _, form := range []string{"pg://app:%s@db", "app:%s@tcp(db)", `"password":"a %s"`, "Bearer %s"} {
			for _, edge := range []int{text.MaxEntry, 2 * text.MaxEntry} {
				for n := edge - 60; n < edge; n += 3 {
					require.NotContains(t, text.Scrub(start(n)+fmt.Sprintf(form, secret)+" end", nil), "Z", "%s at %d", form, n)
				}
			}
		}
	}
	assert.Equal(t, "pg:", text.Scrub("pg://app:"+strings.Repeat("Z", 1<<20)+"@db", nil))
}

func TestScrubReadsOnlyTheStartOfAHugeText(t *testing.T) {
	seen := 0
	got := text.Scrub("password=hunter2 "+strings.Repeat("x", 100<<20), func(s string) string {
		seen = len(s)
		return strings.ToUpper(s)
	})
	assert.LessOrEqual(t, seen, 2*text.MaxEntry)
	assert.Len(t, got, text.MaxEntry)
	assert.Equal(t, "PASSWORD=*** XX", got[:15])
}

func TestCut(t *testing.T) {
	assert.Equal(t, "aé", text.Cut("aé€", 5))
	assert.Equal(t, "aé€", text.Cut("aé€", 6))
	assert.Equal(t, "a\uFFFDb", text.Cut("a\xff\xfeb", 10))
	assert.Empty(t, text.Cut("€", 2))
	assert.Empty(t, text.Cut("abc", -1))
}

func TestPrintable(t *testing.T) {
	assert.Equal(t, `größe <b> "日本" \`, text.Printable(`größe <b> "日本" \`))
	assert.Equal(t, `\x1b[2J\r\n\u009b\u202e\u2028`+"\uFFFD", text.Printable("\x1b[2J\r\n\u009b\u202e\u2028\x9b"))
}

func FuzzScrub(f *testing.F) {
	for _, c := range masks {
		f.Add(c[0], "p@ss/w:rd \"'\\", uint16(len(c[0])))
	}
	f.Add("\x1b[0m\xc3", "", uint16(text.MaxEntry-20))
	f.Fuzz(func(t *testing.T, noise, password string, padding uint16) {
		text.WordingOf(noise)
		clean := text.Scrub(noise, nil)
		require.True(t, utf8.ValidString(clean))
		require.LessOrEqual(t, len(clean), text.MaxEntry)
		require.False(t, strings.ContainsFunc(text.Printable(clean), unicode.IsControl))

		// The only Zs are at the two ends of the password.
		password = "Z" + password + "Z"
		pad := strings.Repeat("x", int(padding)%(3*text.MaxEntry)) + " "
		for _, form := range []string{
			(&url.URL{Scheme: "pg", User: url.UserPassword("app", password), Host: "db"}).String(),
			"?password=" + url.QueryEscape(password) + "&page=2",
			`{"password":` + strconv.Quote(password) + `}`,
			"Bearer " + url.QueryEscape(password),
		} {
			require.NotContains(t, text.Scrub(pad+form+" "+strings.ReplaceAll(noise, "Z", ""), nil), "Z", form)
		}
	})
}

func TestASecretIsMaskedByItsNameHoweverGoPrintsIt(t *testing.T) {
	type pair struct{ Name, Value string }
	inJSON := func(value any) string {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		return string(encoded)
	}
	for _, name := range []string{
		"X-Api-Key", "x-goog-api-key", "Ocp-Apim-Subscription-Key", "X-Honeycomb-Key", "Private-Token", "X-Amz-Security-Token",
		"Proxy-Authorization", "Set-Cookie", "X-Hub-Signature-256", "X-Auth", "AWS_SECRET_ACCESS_KEY", "SECRET_KEY_BASE", "DB_PASS",
		"STRIPE_KEY", "SharedAccessKey", "APIKey", "apikey", "client_secret", "client-key-data", "sasl.password", "JSESSIONID", "sig",
	} {
		for _, secret := range []string{"ZZ9-x_ZZ", "ZZaaZZ+/ZZ=="} {
			header, settings := http.Header{name: {secret, secret}}, map[string]string{"a": "kept", name: secret}
			var onTheWire strings.Builder
			require.NoError(t, header.Write(&onTheWire))
			printed := []string{
				onTheWire.String(), "GET /x?" + url.Values{name: {secret}}.Encode() + "&page=2", name + "=" + secret, name + ": " + secret,
				fmt.Sprintf("%s = %q", name, secret), "run --" + name + " " + secret, fmt.Sprintf("%q", []string{"--" + name, secret}),
				fmt.Sprintf("<%s>%s</%[1]s>", name, secret), fmt.Sprint([]string{"A=1", name + "=" + secret}),
			}
			for _, value := range []any{header, settings, map[string]any{name: secret}, pair{name, secret}} {
				printed = append(printed, fmt.Sprintf("%+v", value), fmt.Sprintf("%#v", value), inJSON(value), strconv.Quote(inJSON(value)))
			}
			for _, s := range append(printed, fmt.Sprintf("%q", header), fmt.Sprintf("%q", settings)) {
				masked := text.Mask("sent " + s)
				assert.NotContains(t, masked, "ZZ", s)
				assert.Contains(t, masked, name, s)
			}
		}
	}
}

func TestWordingLeavesOutNumbersAndIDs(t *testing.T) {
	for _, same := range [][2]string{
		{"order 7 timed out after 1.5s", "order 12345 timed out after 200ms"},
		{"no row 0b1e7c52-8f3a-4c1d-9e55-7a2b6c9d0e1f", "no row ffffffff-aaaa-4bbb-8ccc-dddddddddddd"},
		{"bad hash deadbeef: retry", "bad hash 12ab34cd: retry"},
		{`account "al ice" is closed`, `account "bob" is closed`},
		{"dial 10.0.0.1:80 (id=7)", "dial db-2.internal:5432 (id=xKqPzRtYbNmWcVdF)"},
		{"open /a/b for a@example.com", "open /c for b@example.com"},
	} {
		assert.Equal(t, text.WordingOf(same[0]), text.WordingOf(same[1]), same)
	}
	for _, different := range [][2]string{{"disk full", "disk gone"}, {"can't read 1", "can't write 1"}, {"a bc", "ab c"}, {"op=read", "op=write"}} {
		assert.NotEqual(t, text.WordingOf(different[0]), text.WordingOf(different[1]), different)
	}
}

func BenchmarkMask(b *testing.B) {
	for b.Loop() {
		text.Mask("append to accounts/42: failed to connect to `user=app database=x`: dial tcp db-1.internal:5432: connection refused")
	}
}
