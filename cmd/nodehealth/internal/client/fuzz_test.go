package client

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAddress(f *testing.F) {
	for _, typed := range []string{"8080", " HTTPS://ops:p%40ss@[::1]:443/ops/readyz/node?exclude=stores", "node-1/health/supervisor/", "a@b@c/debug/health#x"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := ParseAddress(typed)
		if err != nil {
			require.NotContains(t, err.Error(), "\x1b")
			return
		}
		printed, err := url.Parse(address.String())
		require.NoError(t, err)
		require.Contains(t, []string{"http", "https"}, printed.Scheme)
		require.NotEmpty(t, printed.Hostname())
		require.Nil(t, printed.User, "it prints no credentials")
	})
}
