package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/nodehealth/nodehealth/internal/text"
)

const causeLimit = 300

// Failure says why a node gave no usable answer.
type Failure struct {
	Address Address
	Cause   string // a few words, with no secret in them
}

func (f *Failure) Error() string { return f.Address.String() + ": " + f.Cause }

func (n Node) failure(err error) *Failure {
	cause := n.describe(err)
	// net/http quotes a malformed answer, and a server may echo what it was sent.
	if own, quoted, found := strings.Cut(cause, `"`); found {
		password, _ := n.user.Password()
		for _, secret := range []string{token(), password} {
			if secret != "" {
				quoted = strings.ReplaceAll(quoted, secret, "***")
			}
		}
		cause = own + `"` + text.Mask(quoted)
	}
	return &Failure{Address: n.Address, Cause: text.Printable(text.Cut(cause, causeLimit))}
}

func (n Node) describe(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("timed out after %v", n.Timeout)
	case errors.Is(err, context.Canceled):
		return "interrupted"
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was closed before a whole answer came"
	case strings.Contains(err.Error(), `malformed HTTP response "\x00\x00`): // an HTTP/2 frame; net/http has no type for it
		return "it answers in HTTP/2 only, as a gRPC port does; give the node's HTTP address"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("cannot look up %s: %s", lookup.Name, lookup.Err)
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error() // such as "connection refused"
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err.Error()
	}
	return err.Error()
}

// unexpected is an HTTP answer that no handler of nodehealth gives.
type unexpected response

func isUnexpected(err error) bool {
	_, is := errors.AsType[unexpected](err)
	return is
}

func (u unexpected) Error() string {
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", u.status, http.StatusText(u.status)))
	if u.status == http.StatusOK {
		answer += " with something else"
	}
	return fmt.Sprintf("not a nodehealth answer: %s gave %s", u.route, answer)
}
