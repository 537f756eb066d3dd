package connstring_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/internal/connstring"
)

func blab(s string) (int, error) { return 0, fmt.Errorf("cannot parse %s", s) }

func TestNoPieceOfAPasswordGetsOut(t *testing.T) {
	shapes := []string{
		"postgres://app:%s@db/events", "redis://:%s@db:6379", "nats://%s@db", "app:%s@db/events",
		"postgres:/app:%s@db", "postgres//app:%s@db", `"postgres://app:%s@db"`, "postgres://app:%s@[::1/x",
		"postgres://db/x?password=%s&port=y", "postgres://db/x?pass%%77ord=%s", "postgres://a:b@db?sslpassword=%s",
		"host=db password=%s port=y", "host=db password = '%s", "host=db pasword=%s", "host=db password: %s",
		"app:%s@tcp(db:3306)/events",
		"host=db password %s", "Server=db;Pwd=%s", "nats://a:%[1]s@one,nats://a:%[1]s@two",
	}
	for _, shape := range shapes {
		for _, glue := range []string{"", "/", "@", ":", "#", "?", "&", "=", " ", "%", "'", `"`, `\`, "\n", "://", "&a=", "password="} {
			s := fmt.Sprintf(shape, "QQ"+glue+"ZZ")
			_, err := connstring.Parse(s, blab)
			require.Error(t, err)
			require.NotRegexp(t, "QQ|ZZ", err.Error(), "from %q", s)
		}
	}
	for _, lostItsAt := range []string{"postgres://app:QQ/events", "app:QQtcp(db:3306)/events", "app:QQ"} {
		_, err := connstring.Parse(lostItsAt, blab)
		require.NotContains(t, err.Error(), "QQ")
	}
}

func TestTheCauseIsNamed(t *testing.T) {
	for s, want := range map[string]string{
		"redis://app:QQ@db:six/0":   `invalid port ":six"`,
		"redis://app:QQ/ZZ@db/0":    "percent-encode",
		"redis://db:6379/%zz":       `"redis://db:6379/%zz"`,
		"redis://[::1]:6379/\x7f/0": "invalid control character",
	} {
		_, err := connstring.Parse(s, url.Parse)
		require.ErrorContains(t, err, want)
	}
}

func TestAStringReadFromAFileParses(t *testing.T) {
	u, err := connstring.Parse(" redis://db:6379/0\r\n", url.Parse)
	require.NoError(t, err)
	require.Equal(t, "/0", u.Path)
}
