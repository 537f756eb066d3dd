package grpcwatch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"
)

func TestEveryCodeHasAMeaning(t *testing.T) {
	for code := codes.OK; !strings.HasPrefix(code.String(), "Code("); code++ {
		assert.Contains(t, meanings, code)
	}
}
