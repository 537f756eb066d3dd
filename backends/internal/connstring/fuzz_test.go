package connstring_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nodehealth/nodehealth/backends/internal/connstring"
)

// FuzzPassword breaks a URL with whatever its user and password hold, and has the driver quote all of it.
func FuzzPassword(f *testing.F) {
	const marker = "ZQ7ZQ7"
	f.Add("app", "p@ss/", "?#:")
	f.Add("", " host=", "\n%zz")
	f.Fuzz(func(t *testing.T, user, before, after string) {
		_, err := connstring.Parse("postgres://"+user+":"+before+marker+after+"@db:5432/orders", func(s string) (string, error) {
			return "", errors.New(s)
		})
		require.Error(t, err)
		require.False(t, strings.Contains(err.Error(), marker), err.Error())
	})
}
